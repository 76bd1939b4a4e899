#include "tools/quantize/assignment.hpp"

#include <algorithm>

namespace tenon::quantize {
namespace {

/// For each unit, whether it could run in integers without quantizing a float just for its sake.
std::vector<bool> find_candidates(const Graph& graph, std::span<const Unit> units,
                                  const std::set<size_t>& kept) {
  std::vector<bool> candidates(units.size());
  std::vector<bool> is_at_hand(graph.values.size());
  for (size_t i = 0; i < units.size(); ++i) {
    if (units[i].role == Role::Layer && !kept.contains(i)) {
      candidates[i] = true;
      is_at_hand[units[i].operands[0]] = true;
    }
  }
  for (size_t i = 0; i < units.size(); ++i) {
    const Unit& unit = units[i];
    if (unit.role != Role::Float && unit.role != Role::Layer) {
      candidates[i] =
          std::ranges::all_of(unit.operands, [&](ValueId id) -> bool { return is_at_hand[id]; });
    }
    if (candidates[i]) {
      is_at_hand[unit.result] = true;
    }
  }
  return candidates;
}

/// The values that must not be rounded: outputs, sizes, what kept layers read, and whatever is only
/// moved to become one of those.
std::vector<bool> find_exact_values(const Graph& graph, std::span<const Unit> units,
                                    const std::set<size_t>& kept) {
  std::vector<bool> is_exact(graph.values.size());
  for (const ValueId output : graph.outputs) {
    is_exact[output] = true;
  }
  for (const core::Symbol& symbol : graph.symbols) {
    if (symbol.kind == core::Symbol::Kind::Element && symbol.value != core::kNoValue) {
      is_exact[symbol.value] = true;
    }
  }
  for (size_t i = units.size(); i-- > 0;) {
    const Unit& unit = units[i];
    const bool moves = unit.role == Role::Movement || unit.role == Role::Concat;
    if (kept.contains(i) || (moves && is_exact[unit.result])) {
      for (const ValueId operand : unit.operands) {
        is_exact[operand] = true;
      }
    }
  }
  return is_exact;
}

}  // namespace

Assignment assign(const Graph& graph, std::span<const Unit> units, const std::set<size_t>& kept) {
  const std::vector<bool> is_exact = find_exact_values(graph, units, kept);
  Assignment assignment{find_candidates(graph, units, kept),
                        std::vector(graph.values.size(), Storage::Float)};
  for (size_t i = units.size(); i-- > 0;) {
    const Unit& unit = units[i];
    if (assignment.is_integer[i] && unit.role != Role::Layer) {
      Storage& result = assignment.storage[unit.result];
      assignment.is_integer[i] = result != Storage::Float && !is_exact[unit.result];
      result = assignment.is_integer[i] ? Storage::Integers : result;
    }
    if (assignment.is_integer[i]) {
      for (const ValueId operand : unit.operands) {
        assignment.storage[operand] = Storage::Both;
      }
    }
  }
  return assignment;
}

Assignment isolate(std::span<const Unit> units, const Assignment& whole, size_t layer) {
  Assignment alone{std::vector<bool>(units.size()),
                   std::vector(whole.storage.size(), Storage::Float)};
  alone.is_integer[layer] = true;
  alone.storage[units[layer].operands[0]] = Storage::Both;

  // Where the next layer reads the result, the rounding is that layer's.
  const ValueId result = units[layer].result;
  for (size_t i = 0; i < units.size(); ++i) {
    if (whole.is_integer[i] && units[i].role == Role::Arithmetic &&
        std::ranges::count(units[i].operands, result) > 0) {
      alone.storage[result] = Storage::Integers;
    }
  }
  return alone;
}

}  // namespace tenon::quantize

#include "schedule/slots.hpp"

#include <algorithm>

#include "graph/builder.hpp"
#include "schedule/function.hpp"

namespace tenon::core {
namespace {

constexpr size_t kNever = SIZE_MAX;

/// By value: the last stage that needs its elements, or kNever if it shares with no other.
std::vector<size_t> last_uses(const Graph& graph, std::span<const Stage> stages) {
  std::vector<size_t> last(graph.values.size());
  for (size_t index = 0; index < stages.size(); ++index) {
    const Stage& stage = stages[index];
    for (const ValueId input : stage.inputs) {
      if (input != kNoValue) {
        last[input] = index;
      }
    }
    for (const SymbolId id : stage.symbols) {
      if (const Symbol& symbol = graph.symbols[id]; symbol.kind != Symbol::Kind::Extent) {
        last[symbol.value] = index;
      }
    }
    for (const ValueId output : stage.outputs) {
      last[output] = index;
    }
  }
  // A small value is often needed for long, and would tie up a large buffer.
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    last[id] = is_small(graph.values[id]) ? kNever : last[id];
  }
  for (const ValueId output : graph.outputs) {
    last[output] = kNever;
  }
  return last;
}

}  // namespace

Slots assign_slots(const Graph& graph, std::span<const Stage> stages) {
  const std::vector<size_t> last = last_uses(graph, stages);
  Slots slots{.of_value = std::vector<uint32_t>(graph.values.size())};
  std::vector<size_t> busy_until;  // By slot.
  for (size_t index = 0; index < stages.size(); ++index) {
    for (const ValueId output : stages[index].outputs) {
      auto slot = last[output] == kNever
                      ? busy_until.end()
                      : std::ranges::find_if(busy_until, [&](size_t end) { return end < index; });
      if (slot == busy_until.end()) {
        slot = busy_until.insert(slot, 0);
      }
      *slot = last[output];
      slots.of_value[output] = static_cast<uint32_t>(slot - busy_until.begin());
    }
  }
  slots.count = static_cast<uint32_t>(busy_until.size());
  return slots;
}

}  // namespace tenon::core

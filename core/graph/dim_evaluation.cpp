// Turns a Dim into a number, or into text.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/checked.hpp"
#include "graph/dim.hpp"
#include "graph/dim_terms.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

using Kind = Atom::Kind;

int64_t scale_extent(int64_t extent, float scale) {
  const float result = std::floor(static_cast<float>(extent) * scale);
  if (std::isnan(result) || result < 0 || result > static_cast<float>(kMaxElements)) {
    throw invalid("an extent of {} cannot be scaled by {}", extent, scale);
  }
  return static_cast<int64_t>(result);
}

std::string spell(const Dim& dim, int depth);

std::string spell(const Atom& atom, int depth) {
  constexpr std::array kNames{"",      "div",    "min",       "max",   "less",
                              "equal", "select", "broadcast", "scaled"};
  if (atom.kind == Kind::Symbol) {
    return fmt::format("s{}", atom.summary.symbols.front());
  }
  const auto spell_operand = [&](const Dim& operand) { return spell(operand, depth - 1); };
  return fmt::format("{}({})", kNames[static_cast<size_t>(atom.kind)],
                     depth == 0 ? "..." : join(atom.operands, ", ", spell_operand));
}

std::string spell(const Dim& dim, int depth) {
  if (dim.is_constant()) {
    return std::to_string(dim.constant());
  }
  return "(" +
         join(terms_of(dim), " + ",
              [&](const Term& term) {
                std::vector<std::string> parts;
                if (term.coefficient != 1 || term.factors.empty()) {
                  parts.push_back(std::to_string(term.coefficient));
                }
                for (const auto& factor : term.factors) {
                  parts.push_back(spell(*factor, depth));
                }
                return join(parts, "*");
              }) +
         ")";
}

}  // namespace

int64_t apply_function(Kind kind, std::span<const int64_t> operands) {
  switch (kind) {
    case Kind::FloorDiv:
      return checked_floor_divide(operands[0], operands[1]);
    case Kind::Min:
      return std::ranges::min(operands);
    case Kind::Max:
      return std::ranges::max(operands);
    case Kind::Less:
      return operands[0] < operands[1] ? 1 : 0;
    case Kind::Equal:
      return operands[0] == operands[1] ? 1 : 0;
    case Kind::Broadcast: {
      const auto other = std::ranges::find_if(operands, [](int64_t x) { return x != 1; });
      return other == operands.end() ? 1 : *other;
    }
    case Kind::Scaled:
      return scale_extent(operands[0], float_from_bits(operands[1]));
    case Kind::Symbol:
    case Kind::Select:
      break;
  }
  throw Error(TENON_FAILED, "not a strict function of sizes");
}

int64_t DimEvaluator::operator()(const Dim& dim) {
  int64_t sum = DimAccess::offset(dim);
  if (const Polynomial* polynomial = DimAccess::polynomial(dim)) {
    for (const Term& term : polynomial->terms) {
      int64_t value = term.coefficient;
      for (const auto& factor : term.factors) {
        value = checked_multiply(value, evaluate(*factor));
      }
      sum = checked_add(sum, value);
    }
  }
  return sum;
}

int64_t DimEvaluator::evaluate(const Atom& atom) {
  if (atom.kind == Kind::Symbol) {
    return symbols_[atom.summary.symbols.front()];
  }
  if (const auto found = known_.find(&atom); found != known_.end()) {
    return found->second;
  }
  int64_t value = 0;
  if (atom.kind == Kind::Select) {
    value = (*this)(atom.operands[(*this)(atom.operands[0]) != 0 ? 1 : 2]);
  } else {
    std::vector<int64_t> operands;
    operands.reserve(atom.operands.size());
    for (const Dim& operand : atom.operands) {
      operands.push_back((*this)(operand));
    }
    value = apply_function(atom.kind, operands);
  }
  known_.emplace(&atom, value);
  return value;
}

std::string Dim::to_string() const {
  return spell(*this, 2);
}

}  // namespace tenon::core

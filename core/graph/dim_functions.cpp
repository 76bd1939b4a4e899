// The functions of Dims that are not polynomials, each with what simplifies it.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "graph/checked.hpp"
#include "graph/dim.hpp"
#include "graph/dim_terms.hpp"

namespace tenon::core {
namespace {

using Kind = Atom::Kind;

/// Bounds of a - b, which are tighter than the operands' own where terms cancel.
Bounds difference_bounds(const Dim& a, const Dim& b) {
  constexpr int64_t kSafe = int64_t{1} << 61;
  const auto is_moderate = [](const Dim& dim) {
    return DimAccess::offset(dim) > -kSafe && DimAccess::offset(dim) < kSafe;
  };
  return is_moderate(a) && is_moderate(b) ? (a - b).bounds() : kUnbounded;
}

bool never_above(const Dim& a, const Dim& b) {
  return a.bounds().high <= b.bounds().low || difference_bounds(a, b).high <= 0;
}

bool always_below(const Dim& a, const Dim& b) {
  return a.bounds().high < b.bounds().low || difference_bounds(a, b).high < 0;
}

const Atom* exactly(const Dim& dim, Kind kind) {
  return DimAccess::offset(dim) == 0 ? sole_atom(dim, kind) : nullptr;
}

/// An atom of a commutative, associative and idempotent function, flattened and sorted.
Dim make_set(Kind kind, const Dim& a, const Dim& b, Bounds bounds) {
  Dims members;
  for (const Dim& operand : {a, b}) {
    const Atom* atom = exactly(operand, kind);
    for (const Dim& member : atom != nullptr ? atom->operands : Dims{operand}) {
      if (std::ranges::find(members, member) == members.end()) {
        members.push_back(member);
      }
    }
  }
  std::ranges::sort(members, {}, &Dim::hash);
  return make_atom(kind, std::move(members), bounds);
}

Bounds either(Bounds a, Bounds b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Dim floor_div_by_constant(const Dim& a, int64_t divisor) {
  // Whole multiples of the divisor move out, so that equal quotients look the same.
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (Term& term : terms_of(a)) {
    const int64_t quotient = checked_floor_divide(term.coefficient, divisor);
    const int64_t remainder = (term.coefficient % divisor + divisor) % divisor;
    if (remainder == 0 || term.factors.empty()) {
      whole.push_back({quotient, term.factors});
      term.coefficient = remainder;
    }
    rest.push_back(std::move(term));
  }
  const Dim outside = sum_of(std::move(whole));
  const Dim inside = sum_of(std::move(rest));

  const Atom* inner = sole_atom(inside, Kind::FloorDiv);
  if (inner != nullptr && inner->operands[1].is_constant() && inner->operands[1].constant() > 0) {
    const Dim& first = inner->operands[1];
    return outside +
           floor_div(inner->operands[0] + first * DimAccess::offset(inside), first * divisor);
  }
  Bounds bounds = inside.bounds();
  if (bounds.low != kUnbounded.low) {
    bounds.low = checked_floor_divide(bounds.low, divisor);
  }
  if (bounds.high != kUnbounded.high) {
    bounds.high = checked_floor_divide(bounds.high, divisor);
  }
  return outside + make_atom(Kind::FloorDiv, {inside, divisor}, bounds);
}

}  // namespace

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0 || (a.is_constant() && b.is_constant())) {
    return checked_floor_divide(DimAccess::offset(a), b.constant());
  }
  if (b.is_constant() && b.constant() <= kMaxElements) {
    return b.constant() > 0 ? floor_div_by_constant(a, b.constant()) : floor_div(-a, -b);
  }
  if (const std::optional<Dim> quotient = exact_quotient(a, b)) {
    return *quotient;
  }
  const bool is_positive = a.bounds().low >= 0 && b.bounds().low >= 0;
  return make_atom(Kind::FloorDiv, {a, b}, is_positive ? Bounds{0, a.bounds().high} : kUnbounded);
}

Dim ceil_div(const Dim& a, const Dim& b) {
  return b.bounds().low > 0 ? floor_div(a + b - 1, b) : -floor_div(-a, b);
}

Dim min(const Dim& a, const Dim& b) {
  if (never_above(a, b)) {
    return a;
  }
  if (never_above(b, a)) {
    return b;
  }
  const Bounds x = a.bounds();
  const Bounds y = b.bounds();
  return make_set(Kind::Min, a, b, {std::min(x.low, y.low), std::min(x.high, y.high)});
}

Dim max(const Dim& a, const Dim& b) {
  if (never_above(a, b)) {
    return b;
  }
  if (never_above(b, a)) {
    return a;
  }
  const Bounds x = a.bounds();
  const Bounds y = b.bounds();
  return make_set(Kind::Max, a, b, {std::max(x.low, y.low), std::max(x.high, y.high)});
}

Dim less(const Dim& a, const Dim& b) {
  if (always_below(a, b)) {
    return 1;
  }
  return never_above(b, a) ? 0 : make_atom(Kind::Less, {a, b}, {0, 1});
}

Dim equal(const Dim& a, const Dim& b) {
  if (a == b) {
    return 1;
  }
  if (always_below(a, b) || always_below(b, a)) {
    return 0;
  }
  return make_atom(Kind::Equal, a.hash() < b.hash() ? Dims{a, b} : Dims{b, a}, {0, 1});
}

Dim select(const Dim& condition, const Dim& if_true, const Dim& if_false) {
  if (condition == 0) {
    return if_false;
  }
  if (if_true == if_false || condition.bounds().low > 0 || condition.bounds().high < 0) {
    return if_true;
  }
  return make_atom(Kind::Select, {condition, if_true, if_false},
                   either(if_true.bounds(), if_false.bounds()));
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1 || (a.is_constant() && a != 1)) {
    return a;
  }
  if (a == 1 || b.is_constant()) {
    return b;
  }
  return make_set(Kind::Broadcast, a, b, {0, kMaxElements});
}

Dim scaled(const Dim& extent, const Dim& scale_bits) {
  if (scale_bits.is_constant()) {
    const float scale = float_from_bits(scale_bits.constant());
    if (scale >= 1 && scale <= 1024 && scale == std::floor(scale)) {
      return extent * static_cast<int64_t>(scale);
    }
    if (extent.is_constant()) {
      return apply_function(Kind::Scaled, std::array{extent.constant(), scale_bits.constant()});
    }
  }
  return make_atom(Kind::Scaled, {extent, scale_bits}, {0, kMaxElements});
}

Dim float_to_bits(float value) {
  return std::bit_cast<int32_t>(value);
}

float float_from_bits(int64_t bits) {
  return std::bit_cast<float>(static_cast<int32_t>(bits));
}

}  // namespace tenon::core

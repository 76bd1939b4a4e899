// Dims as polynomials: their normal form and ring arithmetic.
#include "graph/dim.hpp"

#include <algorithm>
#include <compare>
#include <iterator>
#include <utility>

#include "graph/checked.hpp"
#include "graph/dim_terms.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

// Far above what real models reach; they keep a hostile one from exhausting the stack or memory.
constexpr uint32_t kMaxDepth = 1000;
constexpr size_t kMaxTerms = 4096;

uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}

void absorb(Fingerprint& fingerprint, uint64_t word) {
  fingerprint[0] = scramble(fingerprint[0] + word + 0x9E3779B97F4A7C15U);
  fingerprint[1] = scramble((fingerprint[1] ^ word) + fingerprint[0]);
}

void absorb(Summary& summary, const Summary& part) {
  absorb(summary.fingerprint, part.fingerprint[0]);
  absorb(summary.fingerprint, part.fingerprint[1]);
  std::vector<SymbolId> symbols;
  std::ranges::set_union(summary.symbols, part.symbols, std::back_inserter(symbols));
  summary.symbols = std::move(symbols);
  summary.depth = std::max(summary.depth, part.depth);
}

/// The extremes of int64_t stand for infinities, and an overflow gives one.
int64_t add_bound(int64_t a, int64_t b, int64_t infinity) {
  int64_t result = 0;
  const bool is_infinite = a == infinity || b == infinity;
  return is_infinite || __builtin_add_overflow(a, b, &result) ? infinity : result;
}

Bounds add_bounds(Bounds a, Bounds b) {
  return {add_bound(a.low, b.low, kUnbounded.low), add_bound(a.high, b.high, kUnbounded.high)};
}

int64_t multiply_bound(int64_t a, int64_t b) {
  const auto is_infinite = [](int64_t x) { return x == kUnbounded.low || x == kUnbounded.high; };
  int64_t result = 0;
  if (a != 0 && b != 0 &&
      (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &result))) {
    return (a < 0) == (b < 0) ? kUnbounded.high : kUnbounded.low;
  }
  return result;
}

Bounds multiply_bounds(Bounds a, Bounds b) {
  const auto [low, high] =
      std::minmax({multiply_bound(a.low, b.low), multiply_bound(a.low, b.high),
                   multiply_bound(a.high, b.low), multiply_bound(a.high, b.high)});
  return {low, high};
}

const Fingerprint& fingerprint_of(const std::shared_ptr<const Atom>& atom) {
  return atom->summary.fingerprint;
}

/// Graded lexicographic order, which multiplication preserves, as division needs.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) {
    return b.factors.size() <=> a.factors.size();
  }
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = fingerprint_of(a.factors[i]) <=> fingerprint_of(b.factors[i]);
        std::is_neq(order)) {
      return order;
    }
  }
  return std::strong_ordering::equal;
}

Summary summarize(const std::vector<Term>& terms) {
  Summary summary;
  summary.bounds = {0, 0};
  for (const Term& term : terms) {
    absorb(summary.fingerprint, static_cast<uint64_t>(term.coefficient));
    absorb(summary.fingerprint, term.factors.size());
    Bounds bounds{term.coefficient, term.coefficient};
    for (const auto& factor : term.factors) {
      absorb(summary, factor->summary);
      bounds = multiply_bounds(bounds, factor->summary.bounds);
    }
    summary.bounds = add_bounds(summary.bounds, bounds);
  }
  return summary;
}

Dim from_atom(Atom atom) {
  return sum_of({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

std::optional<Term> divide_terms(const Term& a, const Term& b) {
  if (!std::ranges::includes(a.factors, b.factors, {}, fingerprint_of, fingerprint_of)) {
    return std::nullopt;
  }
  Term quotient{checked_floor_divide(a.coefficient, b.coefficient), {}};
  if (checked_multiply(quotient.coefficient, b.coefficient) != a.coefficient) {
    return std::nullopt;
  }
  std::ranges::set_difference(a.factors, b.factors, std::back_inserter(quotient.factors), {},
                              fingerprint_of, fingerprint_of);
  return quotient;
}

Error too_complex() {
  return unsupported("the model's size arithmetic is too complex; give its inputs fixed sizes");
}

}  // namespace

std::vector<Term> terms_of(const Dim& dim) {
  std::vector<Term> terms;
  if (const Polynomial* polynomial = DimAccess::polynomial(dim)) {
    terms = polynomial->terms;
  }
  if (DimAccess::offset(dim) != 0) {
    terms.push_back({DimAccess::offset(dim), {}});
  }
  return terms;
}

Dim sum_of(std::vector<Term> terms) {
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return std::is_lt(compare_factors(a, b)); });
  int64_t offset = 0;
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset = checked_add(offset, term.coefficient);
    } else if (!merged.empty() && std::is_eq(compare_factors(merged.back(), term))) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (merged.empty()) {
    return offset;
  }
  if (merged.front().factors.size() > kMaxDepth) {
    throw too_complex();
  }
  Summary summary = summarize(merged);
  return DimAccess::make(
      offset, std::make_shared<Polynomial>(Polynomial{std::move(merged), std::move(summary)}));
}

Dim make_atom(Atom::Kind kind, Dims operands, Bounds bounds) {
  if (bounds.low == bounds.high) {
    return bounds.low;
  }
  Summary summary;
  summary.bounds = bounds;
  absorb(summary.fingerprint, static_cast<uint64_t>(kind));
  for (const Dim& operand : operands) {
    const Polynomial* polynomial = DimAccess::polynomial(operand);
    absorb(summary.fingerprint, static_cast<uint64_t>(DimAccess::offset(operand)));
    absorb(summary, polynomial != nullptr ? polynomial->summary : Summary{});
  }
  if (++summary.depth > kMaxDepth) {
    throw too_complex();
  }
  return from_atom({kind, std::move(operands), std::move(summary)});
}

const Atom* sole_atom(const Dim& dim, Atom::Kind kind) {
  const Polynomial* polynomial = DimAccess::polynomial(dim);
  if (polynomial == nullptr || polynomial->terms.size() != 1) {
    return nullptr;
  }
  const Term& term = polynomial->terms.front();
  const bool matches =
      term.coefficient == 1 && term.factors.size() == 1 && term.factors.front()->kind == kind;
  return matches ? term.factors.front().get() : nullptr;
}

Dim Dim::symbol(SymbolId id, Bounds bounds) {
  Summary summary{{}, bounds, {id}, 0};
  absorb(summary.fingerprint, static_cast<uint64_t>(Atom::Kind::Symbol));
  absorb(summary.fingerprint, id);
  return from_atom({Atom::Kind::Symbol, {}, std::move(summary)});
}

int64_t Dim::throw_not_constant() const {
  throw unsupported("the size {} must be known when the model loads", to_string());
}

Bounds Dim::bounds() const {
  const Bounds offset{offset_, offset_};
  return is_constant() ? offset : add_bounds(polynomial_->summary.bounds, offset);
}

std::span<const SymbolId> Dim::symbols() const {
  return is_constant() ? std::span<const SymbolId>() : polynomial_->summary.symbols;
}

uint64_t Dim::hash() const {
  const uint64_t terms = is_constant() ? 0 : polynomial_->summary.fingerprint[0];
  return scramble(terms + static_cast<uint64_t>(offset_));
}

bool Dim::operator==(const Dim& other) const {
  if (offset_ != other.offset_ || is_constant() != other.is_constant()) {
    return false;
  }
  return is_constant() ||
         polynomial_->summary.fingerprint == other.polynomial_->summary.fingerprint;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return checked_add(a.constant(), b.constant());
  }
  std::vector<Term> terms = terms_of(a);
  std::ranges::move(terms_of(b), std::back_inserter(terms));
  return sum_of(std::move(terms));
}

Dim operator-(const Dim& a) {
  return a * -1;
}

Dim operator-(const Dim& a, const Dim& b) {
  return a + -b;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return checked_multiply(a.constant(), b.constant());
  }
  const std::vector<Term> left = terms_of(a);
  const std::vector<Term> right = terms_of(b);
  if (left.size() * right.size() > kMaxTerms) {
    throw too_complex();
  }
  std::vector<Term> terms;
  for (const Term& x : left) {
    for (const Term& y : right) {
      Term term{checked_multiply(x.coefficient, y.coefficient), {}};
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), {}, fingerprint_of,
                         fingerprint_of);
      terms.push_back(std::move(term));
    }
  }
  return sum_of(std::move(terms));
}

Dim product(std::span<const Dim> factors) {
  Dim result = 1;
  for (const Dim& factor : factors) {
    result = result * factor;
  }
  return result;
}

std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) {
  if (b == 0) {
    return std::nullopt;
  }
  const Term leading = terms_of(b).front();
  Dim quotient = 0;
  Dim remainder = a;
  for (size_t i = 0; remainder != 0; ++i) {
    const std::optional<Term> term = divide_terms(terms_of(remainder).front(), leading);
    if (!term || i == kMaxTerms) {
      return std::nullopt;
    }
    const Dim part = sum_of({*term});
    quotient = quotient + part;
    remainder = remainder - part * b;
  }
  return quotient;
}

}  // namespace tenon::core

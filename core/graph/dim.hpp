#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace tenon::core {

using SymbolId = uint32_t;

/// No tensor has more elements than this, along one axis or in all.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

/// The least and greatest value that an expression can take.
struct Bounds {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();
};

inline constexpr Bounds kUnbounded;

struct Atom;
struct Polynomial;

/// An integer that may depend on symbols: a polynomial in atoms, where an atom is a symbol or a
/// function (floor_div, min, ...) of other Dims. Dims are kept in a normal form, so == finds most
/// equal expressions; false only means "not known to be equal". Overflow throws Error.
class Dim {
 public:
  Dim(int64_t value = 0) : offset_(value) {}

  static Dim symbol(SymbolId id, Bounds bounds);

  bool is_constant() const { return polynomial_ == nullptr; }

  /// The value of a constant; throws for anything else.
  int64_t constant() const { return is_constant() ? offset_ : throw_not_constant(); }

  Bounds bounds() const;

  /// The symbols that it depends on, in rising order.
  std::span<const SymbolId> symbols() const;

  uint64_t hash() const;
  std::string to_string() const;
  bool operator==(const Dim& other) const;

 private:
  friend struct DimAccess;

  int64_t throw_not_constant() const;

  int64_t offset_;
  std::shared_ptr<const Polynomial> polynomial_;  ///< The terms that are not constant.
};

using Dims = std::vector<Dim>;

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
Dim product(std::span<const Dim> factors);

/// a / b, if it is a polynomial with integer coefficients.
std::optional<Dim> exact_quotient(const Dim& a, const Dim& b);

/// A divisor of 0 throws, here or when it is evaluated, unless the quotient is exact.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

/// 1 or 0.
Dim less(const Dim& a, const Dim& b);
Dim equal(const Dim& a, const Dim& b);

/// `if_true` where the condition is not 0. Only the chosen side is evaluated.
Dim select(const Dim& condition, const Dim& if_true, const Dim& if_false);

/// Whichever is not 1, for extents that are taken to be compatible.
Dim broadcast(const Dim& a, const Dim& b);

/// floor(extent * scale) in float32 arithmetic, for a scale given by its bits.
Dim scaled(const Dim& extent, const Dim& scale_bits);

/// A float that may depend on data travels as a Dim that holds its bits.
Dim float_to_bits(float value);
float float_from_bits(int64_t bits);

/// Evaluates Dims for one set of symbol values, computing each shared part once.
class DimEvaluator {
 public:
  explicit DimEvaluator(std::span<const int64_t> symbols) : symbols_(symbols) {}

  int64_t operator()(const Dim& dim);

 private:
  int64_t evaluate(const Atom& atom);

  std::span<const int64_t> symbols_;
  std::unordered_map<const Atom*, int64_t> known_;
};

}  // namespace tenon::core

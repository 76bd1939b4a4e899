// Scalar arithmetic on the wide types, defined for every argument: integers wrap.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tenon::reference {

/// The type in which W's sums and products have no undefined overflow.
template <typename W>
using Wrapping = std::conditional_t<std::is_integral_v<W>, uint64_t, W>;

template <typename W>
bool is_nan(W x) {
  if constexpr (std::is_floating_point_v<W>) {
    return std::isnan(x);
  }
  return false;
}

template <typename W>
bool is_negative(W x) {
  if constexpr (std::is_signed_v<W>) {
    return x < 0;
  }
  return false;
}

template <typename W>
W negate(W x) {
  return static_cast<W>(-static_cast<Wrapping<W>>(x));
}

template <typename W>
W add(W a, W b) {
  return static_cast<W>(static_cast<Wrapping<W>>(a) + static_cast<Wrapping<W>>(b));
}

template <typename W>
W multiply(W a, W b) {
  return static_cast<W>(static_cast<Wrapping<W>>(a) * static_cast<Wrapping<W>>(b));
}

template <typename W>
W maximum(W a, W b) {
  return a < b || is_nan(b) ? b : a;
}

template <typename W>
W minimum(W a, W b) {
  return b < a || is_nan(b) ? b : a;
}

/// An order of all values, in which NaNs are equal to each other and greater than the rest.
template <typename W>
bool sorts_before(W a, W b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

template <typename W>
using Combine = W (*)(W, W);

/// The function that a `reduction` attribute names.
template <typename W>
Combine<W> reduction_named(std::string_view name) {
  if (name == "add") {
    return add<W>;
  }
  if (name == "mul") {
    return multiply<W>;
  }
  return name == "max" ? maximum<W> : minimum<W>;
}

inline double clip(double x, double low, double high) {
  return minimum(maximum(x, low), high);
}

inline double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

inline double leaky_relu(double x, double alpha) {
  return x < 0 ? alpha * x : x;
}

inline double hard_sigmoid(double x, double alpha, double beta) {
  return clip(alpha * x + beta, 0, 1);
}

/// Rounds to the nearest integer, ties to even, whatever the thread's rounding mode.
inline double round_to_even(double x) {
  return std::isfinite(x) ? std::copysign(x - std::remainder(x, 1.0), x) : x;
}

/// floor(x) as an index, held far inside int64_t so that arithmetic on it cannot overflow.
inline int64_t floor_index(double x) {
  constexpr double kFar = 0x1p52;
  return static_cast<int64_t>(std::isnan(x) ? -kFar : std::floor(std::clamp(x, -kFar, kFar)));
}

/// The remainder in [0, period).
inline int64_t wrap_index(int64_t index, int64_t period) {
  const int64_t remainder = index % period;
  return remainder < 0 ? remainder + period : remainder;
}

/// Mirrors an index into [0, extent) about the first and the last element.
inline int64_t reflect_index(int64_t index, int64_t extent) {
  const int64_t period = std::max<int64_t>(2 * (extent - 1), 1);
  const int64_t wrapped = wrap_index(index, period);
  return wrapped < extent ? wrapped : period - wrapped;
}

/// Keys' cubic convolution kernel.
inline double cubic_weight(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) {
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  }
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

}  // namespace tenon::reference

// Scalar arithmetic as the operators define it: integers wrap, and NaN wins in Max and Min.
#pragma once

#include <type_traits>

namespace tenon::cpu::vector {

/// The type in which sums and products of a T of 32 bits or more are defined on overflow.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <typename T>
constexpr bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return __builtin_isnan(value);
  } else {
    return false;
  }
}

template <typename T>
constexpr T sum_of(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
constexpr T difference_of(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <typename T>
constexpr T product_of(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <typename T>
constexpr T greater_of(T a, T b) {
  return b > a || is_nan(b) ? b : a;
}

template <typename T>
constexpr T lesser_of(T a, T b) {
  return b < a || is_nan(b) ? b : a;
}

}  // namespace tenon::cpu::vector

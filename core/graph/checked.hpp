// Size arithmetic that throws where it would overflow.
#pragma once

#include <cstdint>

#include <tenon/sdk/error.hpp>

namespace tenon::core {

inline Error size_overflow() {
  return {TENON_INVALID, "a size does not fit in 64 bits"};
}

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) {
    throw size_overflow();
  }
  return result;
}

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) {
    throw size_overflow();
  }
  return result;
}

/// Rounds toward negative infinity.
inline int64_t checked_floor_divide(int64_t a, int64_t b) {
  if (b == 0) {
    throw Error(TENON_INVALID, "a size is divided by zero");
  }
  if (b == -1) {
    return checked_multiply(a, -1);
  }
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace tenon::core

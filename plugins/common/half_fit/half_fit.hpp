// Which constants the CPU and GPU plugins may round to float16.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tenon {

inline constexpr float kLargestHalf = 65504;

/// What float16 does to a constant. NaN and infinity count as overflows.
enum class HalfFit : uint8_t { Modest, Large, Vanishes, Overflows };

/// Of element(i) for each i below `count`.
template <typename Element>
HalfFit find_half_fit(int64_t count, const Element& element) {
  // Below this, what a subnormal loses is no longer small beside the largest element.
  constexpr float kLeast = 0x1p-10F;
  // Beyond this, a factor soon overflows its product and a term swallows the other one.
  constexpr float kMostModest = 64;
  float largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const float magnitude = std::abs(element(i));
    if (!(magnitude <= kLargestHalf)) {
      return HalfFit::Overflows;
    }
    largest = std::max(largest, magnitude);
  }
  if (largest != 0 && largest < kLeast) {
    return HalfFit::Vanishes;
  }
  return largest <= kMostModest ? HalfFit::Modest : HalfFit::Large;
}

inline HalfFit find_half_fit(float number) {
  return find_half_fit(1, [number](int64_t /*i*/) { return number; });
}

}  // namespace tenon

// Conversions between float32 and narrower types.
#pragma once

#include "lanes.hpp"
#include "neon_levels.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// As many lanes of T as a vector has floats.
template <typename T>
using Narrow = hn::Rebind<T, hn::ScalableTag<float>>;

/// Only the integers use `scale` and `zero_point`.
template <typename From>
HWY_INLINE void convert_vector(const From* x, float* y, Floats scale, Floats zero_point) {
  const auto stored = hn::LoadU(Narrow<From>{}, x);
  if constexpr (sizeof(From) == 2) {
    Whole{}.store(hn::PromoteTo(kFloats, stored), y);
  } else {
    const Floats steps = hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, stored)) - zero_point;
    Whole{}.store(steps * scale, y);
  }
}

template <typename To>
HWY_INLINE void convert_vector(const float* x, To* y, Floats scale, Floats zero_point) {
  const Narrow<To> tag;
  const Floats value = Whole{}.load(x);
  if constexpr (sizeof(To) == 2) {
    hn::StoreU(hn::DemoteTo(tag, value), tag, y);
  } else {
    const Floats steps = hn::Round(value / scale);
    const Floats shifted = hn::IfThenZeroElse(hn::IsNaN(steps), steps) + zero_point;
    const Floats stored =
        at_most(at_least(shifted, splat(hwy::LimitsMin<To>())), splat(hwy::LimitsMax<To>()));
    hn::StoreU(hn::DemoteTo(tag, hn::ConvertTo(kIntegers, stored)), tag, y);
  }
}

template <typename From, typename To>
HWY_FLATTEN bool convert(const ElementwisePass& given) {
  const ElementwisePass pass = given;
  const Floats scale = splat(pass.alpha);
  const Floats zero_point = splat(pass.beta);
  for (size_t row = 0; row < pass.rows; ++row) {
    const From* x = static_cast<const From*>(pass.a.data) + row * pass.a.row_stride;
    To* y = static_cast<To*>(pass.y) + row * pass.y_stride;
    size_t i = 0;
#if HWY_ARCH_ARM
    if constexpr (hwy::IsSame<To, uint8_t>()) {
      i = quantize_sixteens(x, y, pass.columns, pass.alpha, pass.beta);
    }
#endif
    for (; i + kLanes <= pass.columns; i += kLanes) {
      convert_vector(x + i, y + i, scale, zero_point);
    }
    if (i < pass.columns) {
      From from[kLanes] = {};
      To to[kLanes];
      __builtin_memcpy(from, x + i, (pass.columns - i) * sizeof(From));
      convert_vector(from, to, scale, zero_point);
      __builtin_memcpy(y + i, to, (pass.columns - i) * sizeof(To));
    }
  }
  return true;
}

inline bool quantize_with_operands(const ElementwisePass& given) {
  ElementwisePass pass = given;
  pass.alpha = *static_cast<const float*>(pass.b.data);
  pass.beta = *static_cast<const uint8_t*>(pass.c.data);
  return convert<float, uint8_t>(pass);
}

}  // namespace tenon::cpu::vector::TENON_ISA

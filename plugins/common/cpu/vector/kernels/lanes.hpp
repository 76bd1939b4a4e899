// Highway for the instruction set that this file is compiled for.
//
// Everything in this folder lives in the namespace TENON_ISA and calls nothing from the standard
// library that is inline, so no function compiled here can be shared with other code.
#pragma once

#include <cstddef>
#include <cstdint>

#include <hwy/highway.h>

#include "vector/kernels.hpp"

namespace tenon::cpu::vector::TENON_ISA {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(HWY_TARGET == TENON_HIGHWAY_TARGET, "the compiler's flags select another target");

using Floats = hn::Vec<hn::ScalableTag<float>>;
using Integers = hn::Vec<hn::ScalableTag<int32_t>>;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<int32_t> kIntegers;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr float kInfinity = __builtin_inff();

HWY_INLINE size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

HWY_INLINE Floats splat(float value) {
  return hn::Set(kFloats, value);
}

/// Access to all the lanes of a vector.
struct Whole {
  HWY_INLINE Floats load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void store(Floats value, float* to) const { hn::StoreU(value, kFloats, to); }
  HWY_INLINE Floats or_else(Floats value, Floats /*other*/) const { return value; }
};

/// Access to the first `count` lanes, at least one and not all. The others load as 0, and their
/// memory is never touched.
struct Partial {
  size_t count;

  HWY_INLINE Floats load(const float* from) const {
#if HWY_ARCH_X86
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#else
    float32x4_t lanes = vld1q_lane_f32(from, vdupq_n_f32(0), 0);
    if (count > 1) {
      lanes = vld1q_lane_f32(from + 1, lanes, 1);
    }
    return Floats(count > 2 ? vld1q_lane_f32(from + 2, lanes, 2) : lanes);
#endif
  }

  HWY_INLINE void store(Floats value, float* to) const {
#if HWY_ARCH_X86
    hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#else
    vst1q_lane_f32(to, value.raw, 0);
    if (count > 1) {
      vst1q_lane_f32(to + 1, value.raw, 1);
    }
    if (count > 2) {
      vst1q_lane_f32(to + 2, value.raw, 2);
    }
#endif
  }

  /// `value` in the lanes that count, and `other` in the rest.
  HWY_INLINE Floats or_else(Floats value, Floats other) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), value, other);
  }
};

/// Calls body(position, access) for each vector from `begin` to `end`.
template <typename Body>
HWY_INLINE void for_each_vector(size_t begin, size_t end, const Body& body) {
  size_t i = begin;
  for (; i + kLanes <= end; i += kLanes) {
    body(i, Whole{});
  }
  if (i < end) {
    body(i, Partial{end - i});
  }
}

/// `bound` where x is below it, and otherwise x, even if that is NaN.
HWY_INLINE Floats at_least(Floats x, Floats bound) {
#if HWY_ARCH_X86
  return hn::Max(bound, x);
#else
  return Floats(vmaxq_f32(x.raw, bound.raw));
#endif
}

HWY_INLINE Floats at_most(Floats x, Floats bound) {
#if HWY_ARCH_X86
  return hn::Min(bound, x);
#else
  return Floats(vminq_f32(x.raw, bound.raw));
#endif
}

/// NaN if either is.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
}

HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
}

HWY_INLINE Floats add(Floats a, Floats b) {
  return a + b;
}

HWY_INLINE Floats multiply(Floats a, Floats b) {
  return a * b;
}

/// Combines all the lanes, and gives each lane the result. Highway's own reductions lose NaN.
template <auto Combine>
HWY_INLINE Floats across_lanes(Floats value) {
  if constexpr (kLanes >= 8) {
    value = Combine(value, hn::Reverse(kFloats, value));
  }
#if HWY_MAX_BYTES >= 64
  value = Combine(value, hn::SwapAdjacentBlocks(value));
#endif
  value = Combine(value, hn::Shuffle1032(value));
  return Combine(value, hn::Shuffle2301(value));
}

}  // namespace tenon::cpu::vector::TENON_ISA

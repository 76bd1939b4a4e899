// On NEON a vector of floats holds only four levels, so these loops take four vectors at a time.
// Each gives the same bits as the portable loop that does the rest, and returns how many it did.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::vector::TENON_ISA {

#if HWY_ARCH_ARM

/// Stores saturate(round(steps(v)) + zero_point) for four vectors. A NaN counts as 0.
template <typename Steps>
HWY_INLINE void store_sixteen(uint8_t* to, float zero_point, const Steps& steps) {
  const int16x8_t zero = vdupq_n_s16(static_cast<int16_t>(zero_point));
  const auto halves = [&](size_t v) {
    const int16x4_t low = vqmovn_s32(vcvtnq_s32_f32(steps(v)));
    return vqaddq_s16(vqmovn_high_s32(low, vcvtnq_s32_f32(steps(v + 1))), zero);
  };
  vst1q_u8(to, vqmovun_high_s16(vqmovun_s16(halves(0)), halves(2)));
}

/// Vector `v` of the levels, less the zero point. 2^23 with a level in its lowest byte is their
/// sum.
HWY_INLINE float32x4_t centered(uint8x16_t levels, size_t v, float zero_point) {
  const uint32x4_t picks = uint32x4_t{0, 1, 2, 3} + static_cast<uint32_t>(0xFFFFFF00 + 4 * v);
  const uint8x16_t bits =
      vqtbx1q_u8(vreinterpretq_u8_f32(vdupq_n_f32(0x1p23F)), levels, vreinterpretq_u8_u32(picks));
  return vreinterpretq_f32_u8(bits) - (0x1p23F + zero_point);
}

HWY_INLINE size_t quantize_sixteens(const float* x, uint8_t* y, size_t count, float scale,
                                    float zero_point) {
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    store_sixteen(y + i, zero_point, [&](size_t v) { return vld1q_f32(x + i + 4 * v) / scale; });
  }
  return i;
}

HWY_INLINE size_t combine_sixteens(const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count,
                                   const Combination& how) {
  const auto run = [&](const auto& operation) {
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
      const uint8x16_t first = vld1q_u8(a + i);
      const uint8x16_t second = vld1q_u8(b + i);
      store_sixteen(y + i, how.zero_point, [&](size_t v) {
        return operation(centered(first, v, how.a_zero), centered(second, v, how.b_zero));
      });
    }
    return i;
  };
  if (how.multiplies) {
    return run([&](float32x4_t p, float32x4_t q) { return p * q * how.a_scale; });
  }
  return run(
      [&](float32x4_t p, float32x4_t q) { return vfmaq_n_f32(q * how.b_scale, p, how.a_scale); });
}

HWY_INLINE size_t look_up_sixteens(const uint8_t* table, const uint8_t* x, uint8_t* y,
                                   size_t count) {
  const uint8x16x4_t first = vld1q_u8_x4(table);
  const uint8x16x4_t second = vld1q_u8_x4(table + 64);
  const uint8x16x4_t third = vld1q_u8_x4(table + 128);
  const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    // Each quarter of the table answers for the indices below 64, and gives 0 for the others.
    const uint8x16_t indices = vld1q_u8(x + i);
    vst1q_u8(y + i, (vqtbl4q_u8(first, indices) | vqtbl4q_u8(second, indices ^ 64)) |
                        (vqtbl4q_u8(third, indices ^ 128) | vqtbl4q_u8(fourth, indices ^ 192)));
  }
  return i;
}

#endif

}  // namespace tenon::cpu::vector::TENON_ISA

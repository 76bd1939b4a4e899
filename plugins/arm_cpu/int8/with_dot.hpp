// What the tables with dot products share.
#pragma once

#include "depthwise_3x3.hpp"
#include "gemm.hpp"
#include "tables.hpp"
#include "tiles.hpp"

namespace tenon::cpu::arm {

/// Makes a word of each channel of three or four rows. A missing row repeats the third.
template <typename Isa, size_t Count>
TENON_INLINE inline void interleave(const int32x4_t (&levels)[Count], int32x4_t (&words)[4]) {
  uint8x16_t rows[Count];
#pragma GCC unroll 4
  for (size_t i = 0; i < Count; ++i) {
    rows[i] = uint8x16_t(Isa::kLevelShift != 0 ? Isa::to_signed(levels[i]) : levels[i]);
  }
  const auto upper_low = uint16x8_t(vzip1q_u8(rows[0], rows[1]));
  const auto upper_high = uint16x8_t(vzip2q_u8(rows[0], rows[1]));
  const auto lower_low = uint16x8_t(vzip1q_u8(rows[2], rows[Count - 1]));
  const auto lower_high = uint16x8_t(vzip2q_u8(rows[2], rows[Count - 1]));
  words[0] = Isa::now(int32x4_t(vzip1q_u16(upper_low, lower_low)));
  words[1] = Isa::now(int32x4_t(vzip2q_u16(upper_low, lower_low)));
  words[2] = Isa::now(int32x4_t(vzip1q_u16(upper_high, lower_high)));
  words[3] = Isa::now(int32x4_t(vzip2q_u16(upper_high, lower_high)));
}

/// `Products::dot` adds the four products in each word to its sum.
template <typename Products>
struct WithDot : Products {
  using Ints = typename Products::Ints;
  static constexpr size_t kElementBytes = 1;
  static constexpr size_t kPieceVectors = 4;

  template <size_t Count>
  TENON_INLINE static void spread(const Ints (&levels)[Count], Ints (&words)[4]) {
    interleave<Products>(levels, words);
  }

  TENON_INLINE static void accumulate(Ints (&sums)[4], const Ints (&words)[4],
                                      const Ints (&weights)[4]) {
#pragma GCC unroll 4
    for (size_t v = 0; v < 4; ++v) {
      Products::dot(sums[v], words[v], weights[v]);
    }
  }
};

template <typename Isa>
constexpr int8::Microkernels dot_table(const char* instruction_set, const char* gemm_name,
                                       const char* depthwise_name) {
  return {.instruction_set = instruction_set,
          .lanes = Isa::kLanes,
          .element_bytes = Isa::kElementBytes,
          .level_shift = Isa::kLevelShift,
          .gemm = block_gemm_kernel<Isa>(gemm_name),
          .stage = stage_lines<Isa>,
          .finish = finish_tile<Isa>,
          .gains_from_small = true,
          .depthwise_name = depthwise_name,
          .depthwise = SlidingDepthwise<Isa>::run,
          .wide = &kNeonIntegerMicrokernels};
}

}  // namespace tenon::cpu::arm

// What the float kernels of AVX2 and AVX-512 have in common.
#pragma once

#include <immintrin.h>

#include "kernels/lanes.hpp"

namespace tenon::cpu::x86 {

/// A base of `Isa`. All its functions are inlined, so the linker sees none.
struct X86 {
  using Element = float;
  static constexpr size_t kGemmUnroll = 4;
  static constexpr bool kMultipliesByLanes = false;
  static constexpr size_t kLongestSum = 0;
  static constexpr size_t kTransposedRows = 8;

  TENON_INLINE static float total_of_eight(__m256 value) {
    __m128 sum = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    sum += _mm_movehl_ps(sum, sum);
    return sum[0] + sum[1];
  }

  /// Transposes 8 rows of 4 floats.
  TENON_INLINE static void transpose_block(const float* source, size_t source_stride, float* target,
                                           size_t target_stride) {
    __m256 rows[4];
    for (size_t i = 0; i < 4; ++i) {
      rows[i] = _mm256_loadu2_m128(source + (i + 4) * source_stride, source + i * source_stride);
    }
    const __m256 low_01 = _mm256_unpacklo_ps(rows[0], rows[1]);
    const __m256 high_01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    const __m256 low_23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    const __m256 high_23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    _mm256_storeu_ps(target, _mm256_shuffle_ps(low_01, low_23, 0x44));
    _mm256_storeu_ps(target + target_stride, _mm256_shuffle_ps(low_01, low_23, 0xEE));
    _mm256_storeu_ps(target + 2 * target_stride, _mm256_shuffle_ps(high_01, high_23, 0x44));
    _mm256_storeu_ps(target + 3 * target_stride, _mm256_shuffle_ps(high_01, high_23, 0xEE));
  }
};

}  // namespace tenon::cpu::x86

// The copies that gather windows of pixels and pack matrices.
#pragma once

#include <immintrin.h>

#include "lanes.hpp"

namespace tenon::cpu::x86 {

/// Copies rows of at least one Piece. The last piece overlaps the one before, which needs no mask.
template <typename Isa, size_t Piece>
void copy_in_pieces(const CopyCall call) {
  const auto move = [](const float* source, float* target) {
    if constexpr (Piece == Isa::kLanes) {
      Isa::store(target, Isa::load(source));
    } else {
      __builtin_memcpy(target, source, Piece * sizeof(float));
    }
  };
  const size_t last = call.columns - Piece;
  for (size_t row = 0; row < call.rows; ++row) {
    const float* source = call.source + row * call.source_stride;
    float* target = call.target + row * call.target_stride;
    for (size_t column = 0; column < last; column += Piece) {
      move(source + column, target + column);
    }
    move(source + last, target + last);
  }
}

template <typename Isa, size_t Piece = Isa::kLanes>
void copy(const CopyCall& call) {
  if (call.columns >= Piece) {
    copy_in_pieces<Isa, Piece>(call);
  } else if constexpr (Piece > 1) {
    copy<Isa, Piece / 2>(call);
  }
}

/// Transposes 8 rows of 4 floats.
template <typename Isa>
TENON_INLINE inline void transpose_block(const float* source, size_t source_stride, float* target,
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

template <typename Isa>
void transpose(const CopyCall& given) {
  const CopyCall call = given;
  const size_t block_rows = call.rows / 8 * 8;
  const size_t block_columns = call.columns / 4 * 4;
  for (size_t row = 0; row < block_rows; row += 8) {
    for (size_t column = 0; column < block_columns; column += 4) {
      transpose_block<Isa>(call.source + row * call.source_stride + column, call.source_stride,
                           call.target + column * call.target_stride + row, call.target_stride);
    }
  }
  for (size_t row = 0; row < call.rows; ++row) {
    for (size_t column = row < block_rows ? block_columns : 0; column < call.columns; ++column) {
      call.target[column * call.target_stride + row] =
          call.source[row * call.source_stride + column];
    }
  }
}

}  // namespace tenon::cpu::x86

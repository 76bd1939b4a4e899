// Transposition of 4-byte elements in registers.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// y[row][column] = x[column][row]. Strides count elements.
struct Transposition {
  const float* x;
  float* y;
  size_t rows;
  size_t columns;
  ptrdiff_t x_stride;
  ptrdiff_t y_stride;
};

/// Calls body(position) for pieces of `Size` that cover at least that much. The last piece may
/// overlap the one before it.
template <size_t Size, typename Body>
HWY_INLINE void cover(size_t extent, const Body& body) {
  for (size_t i = 0; i < extent; i += Size) {
    body(static_cast<ptrdiff_t>(smaller(i, extent - Size)));
  }
}

/// Four elements from x into each 128-bit block, the blocks being four rows of x apart.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* x, ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(Tag{}) == 4) {
    return hn::LoadU(tag, x);
  } else {
    const hn::Half<Tag> half;
    const auto distance = static_cast<ptrdiff_t>(hn::MaxLanes(half)) * stride;
    return hn::Combine(tag, load_blocks(half, x + distance, stride), load_blocks(half, x, stride));
  }
}

/// Writes four rows of y, one vector wide.
template <typename Tag>
HWY_INLINE void transpose_tile(Tag tag, const float* x, ptrdiff_t x_stride, float* y,
                               ptrdiff_t y_stride) {
  const auto a = load_blocks(tag, x, x_stride);
  const auto b = load_blocks(tag, x + x_stride, x_stride);
  const auto c = load_blocks(tag, x + 2 * x_stride, x_stride);
  const auto d = load_blocks(tag, x + 3 * x_stride, x_stride);
  const auto low_ac = hn::InterleaveLower(tag, a, c);
  const auto low_bd = hn::InterleaveLower(tag, b, d);
  const auto high_ac = hn::InterleaveUpper(tag, a, c);
  const auto high_bd = hn::InterleaveUpper(tag, b, d);
  hn::StoreU(hn::InterleaveLower(tag, low_ac, low_bd), tag, y);
  hn::StoreU(hn::InterleaveUpper(tag, low_ac, low_bd), tag, y + y_stride);
  hn::StoreU(hn::InterleaveLower(tag, high_ac, high_bd), tag, y + 2 * y_stride);
  hn::StoreU(hn::InterleaveUpper(tag, high_ac, high_bd), tag, y + 3 * y_stride);
}

template <size_t Width>
HWY_INLINE void transpose_in_tiles(const Transposition t) {
  const hn::CappedTag<float, Width> tag;
  cover<4>(t.rows, [&](ptrdiff_t row) {
    cover<hn::MaxLanes(decltype(tag){})>(t.columns, [&](ptrdiff_t column) {
      transpose_tile(tag, t.x + column * t.x_stride + row, t.x_stride,
                     t.y + row * t.y_stride + column, t.y_stride);
    });
  });
}

/// From two or three planes to dense pixels.
HWY_INLINE void interleave(const Transposition t) {
  cover<kLanes>(t.rows, [&](ptrdiff_t row) {
    const Floats first = hn::LoadU(kFloats, t.x + row);
    const Floats second = hn::LoadU(kFloats, t.x + t.x_stride + row);
    if (t.columns == 2) {
      hn::StoreInterleaved2(first, second, kFloats, t.y + 2 * row);
    } else {
      const Floats third = hn::LoadU(kFloats, t.x + 2 * t.x_stride + row);
      hn::StoreInterleaved3(first, second, third, kFloats, t.y + 3 * row);
    }
  });
}

/// From dense pixels to two or three planes.
HWY_INLINE void deinterleave(const Transposition t) {
  cover<kLanes>(t.columns, [&](ptrdiff_t column) {
    Floats first;
    Floats second;
    if (t.rows == 2) {
      hn::LoadInterleaved2(kFloats, t.x + 2 * column, first, second);
    } else {
      Floats third;
      hn::LoadInterleaved3(kFloats, t.x + 3 * column, first, second, third);
      hn::StoreU(third, kFloats, t.y + 2 * t.y_stride + column);
    }
    hn::StoreU(first, kFloats, t.y + column);
    hn::StoreU(second, kFloats, t.y + t.y_stride + column);
  });
}

HWY_INLINE void transpose_singly(const Transposition t) {
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(t.rows); ++row) {
    for (ptrdiff_t column = 0; column < static_cast<ptrdiff_t>(t.columns); ++column) {
      __builtin_memcpy(t.y + row * t.y_stride + column, t.x + column * t.x_stride + row, 4);
    }
  }
}

HWY_NOINLINE HWY_FLATTEN static void transpose_floats(const Transposition& t) {
  const auto are_pixels = [](size_t extent, ptrdiff_t stride) {
    return (extent == 2 || extent == 3) && stride == static_cast<ptrdiff_t>(extent);
  };
  if (t.rows >= 4 && t.columns >= 8) {
    transpose_in_tiles<8>(t);
  } else if (t.rows >= 4 && t.columns >= 4) {
    transpose_in_tiles<4>(t);
  } else if (are_pixels(t.columns, t.y_stride) && t.rows >= kLanes) {
    interleave(t);
  } else if (are_pixels(t.rows, t.x_stride) && t.columns >= kLanes) {
    deinterleave(t);
  } else {
    transpose_singly(t);
  }
}

inline void transpose(const CopyPass& pass) {
  transpose_floats({reinterpret_cast<const float*>(pass.x), reinterpret_cast<float*>(pass.y),
                    pass.rows, pass.columns, pass.x_column_stride / 4, pass.y_row_stride / 4});
}

}  // namespace tenon::cpu::vector::TENON_ISA

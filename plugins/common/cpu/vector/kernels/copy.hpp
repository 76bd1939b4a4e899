// Strided copies. They move bytes and compute nothing, so they serve every element type.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::vector::TENON_ISA {

inline constexpr size_t kVectorBytes = kLanes * sizeof(float);

/// Calls move(from, to) for each run.
template <typename Move>
HWY_INLINE void for_each_run(const CopyPass pass, const Move& move) {
  for (size_t row = 0; row < pass.rows; ++row) {
    const std::byte* x = pass.x + static_cast<ptrdiff_t>(row) * pass.x_row_stride;
    std::byte* y = pass.y + static_cast<ptrdiff_t>(row) * pass.y_row_stride;
    for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(pass.columns); ++i) {
      move(x + i * pass.x_column_stride, y + i * pass.y_column_stride);
    }
  }
}

template <size_t Bytes>
HWY_INLINE void move_bytes(const std::byte* x, std::byte* y) {
  if constexpr (Bytes <= 16) {
    __builtin_memcpy(y, x, Bytes);
  } else {
    // g++ would split a memcpy of this size into halves.
    const hn::CappedTag<uint8_t, Bytes> tag;
    hn::StoreU(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(x)), tag,
               reinterpret_cast<uint8_t*>(y));
  }
}

/// For runs of `Bytes` or more. The last move overlaps the one before it.
template <size_t Bytes>
HWY_INLINE void copy_in_pieces(const CopyPass& pass) {
  const size_t last = pass.run - Bytes;
  if (last == 0) {
    for_each_run(pass, move_bytes<Bytes>);
    return;
  }
  for_each_run(pass, [last](const std::byte* x, std::byte* y) {
    for (size_t i = 0; i < last; i += Bytes) {
      move_bytes<Bytes>(x + i, y + i);
    }
    move_bytes<Bytes>(x + last, y + last);
  });
}

/// Each row of y is dense, at least a vector long, and repeats one T.
template <typename T>
HWY_INLINE void repeat(const CopyPass pass) {
  const hn::ScalableTag<T> tag;
  const hn::ScalableTag<uint8_t> bytes;
  const size_t last = pass.columns * sizeof(T) - kVectorBytes;
  for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(pass.rows); ++row) {
    T element;
    __builtin_memcpy(&element, pass.x + row * pass.x_row_stride, sizeof(T));
    const auto pattern = hn::BitCast(bytes, hn::Set(tag, element));
    auto* y = reinterpret_cast<uint8_t*>(pass.y + row * pass.y_row_stride);
    for (size_t i = 0; i < last; i += kVectorBytes) {
      hn::StoreU(pattern, bytes, y + i);
    }
    hn::StoreU(pattern, bytes, y + last);
  }
}

/// For three dense rows of bytes that y interleaves: a picture's planes.
HWY_INLINE void interleave_three(const CopyPass pass) {
  const hn::ScalableTag<uint8_t> tag;
  const auto* x = reinterpret_cast<const uint8_t*>(pass.x);
  for (size_t next = 0; next < pass.columns; next += kVectorBytes) {
    const size_t i = smaller(next, pass.columns - kVectorBytes);
    hn::StoreInterleaved3(hn::LoadU(tag, x + i), hn::LoadU(tag, x + i + pass.x_row_stride),
                          hn::LoadU(tag, x + i + 2 * pass.x_row_stride), tag,
                          reinterpret_cast<uint8_t*>(pass.y) + 3 * i);
  }
}

HWY_FLATTEN inline void copy(const CopyPass& pass) {
  const size_t run = pass.run;
  const bool repeats = pass.x_column_stride == 0 && pass.columns * run >= kVectorBytes &&
                       pass.y_column_stride == static_cast<ptrdiff_t>(run);
  if (repeats && run == 1) {
    repeat<uint8_t>(pass);
  } else if (repeats && run == 2) {
    repeat<uint16_t>(pass);
  } else if (repeats && run == 4) {
    repeat<uint32_t>(pass);
  } else if (repeats && run == 8) {
    repeat<uint64_t>(pass);
  } else if (run > 1024) {
    for_each_run(pass, [run](const std::byte* x, std::byte* y) { __builtin_memcpy(y, x, run); });
  } else if (run >= kVectorBytes) {
    copy_in_pieces<kVectorBytes>(pass);
  } else if (run >= 16) {
    copy_in_pieces<16>(pass);
  } else if (run >= 8) {
    copy_in_pieces<8>(pass);
  } else if (run >= 4) {
    copy_in_pieces<4>(pass);
  } else if (run >= 2) {
    copy_in_pieces<2>(pass);
  } else if (pass.rows == 3 && pass.columns >= kVectorBytes && pass.x_column_stride == 1 &&
             pass.y_row_stride == 1 && pass.y_column_stride == 3) {
    interleave_three(pass);
  } else {
    for_each_run(pass, move_bytes<1>);
  }
}

}  // namespace tenon::cpu::vector::TENON_ISA

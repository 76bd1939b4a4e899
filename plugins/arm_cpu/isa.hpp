// What the float32 and float16 kernels have in common: 32 registers of 16 bytes.
#pragma once

#include <cstdint>

#include <arm_neon.h>

#include "kernels/lanes.hpp"

namespace tenon::cpu::arm {

/// For two multiply pipes at 2.8 GHz, and 9 GB/s from memory to one core.
inline constexpr size_t kFetchCost = 10;

/// A base of `Isa`. All its functions are inlined, so the linker sees none.
template <typename T, typename V>
struct Neon {
  using Element = T;
  using Vector = V;
  using Mask = size_t;  ///< How many bytes.
  static constexpr size_t kLanes = sizeof(Vector) / sizeof(T);
  static constexpr size_t kGemmUnroll = kLanes;
  static constexpr bool kMultipliesByLanes = true;

  TENON_INLINE static Vector load(const T* source) { return read<Vector>(source, 0); }
  TENON_INLINE static void store(T* target, Vector value) {
    // As a vector of T, which the compiler knows cannot change a call's sizes or pointers.
    using Unaligned [[gnu::aligned(sizeof(T))]] = Vector;
    *reinterpret_cast<Unaligned*>(target) = value;
  }

  TENON_INLINE static Mask first_lanes(size_t count) { return count * sizeof(T); }

  TENON_INLINE static Vector load(const T* source, Mask bytes) {
    uint64_t rest = 0;
    if (sizeof(T) == 2 && (bytes & 2) != 0) {
      rest = read<uint16_t>(source, bytes & 12);
    }
    if ((bytes & 4) != 0) {
      rest = rest << 32 | read<uint32_t>(source, bytes & 8);
    }
    const bool has_eight = (bytes & 8) != 0;
    const uint64x2_t words{has_eight ? read<uint64_t>(source, 0) : rest, has_eight ? rest : 0};
    return __builtin_bit_cast(Vector, words);
  }

  TENON_INLINE static void store(T* target, Vector value, Mask bytes) {
    const auto words = __builtin_bit_cast(uint64x2_t, value);
    uint64_t rest = words[0];
    if ((bytes & 8) != 0) {
      __builtin_memcpy(target, &rest, 8);
      rest = words[1];
      target += 8 / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    }
    if ((bytes & 4) != 0) {
      __builtin_memcpy(target, &rest, 4);
      rest >>= 32;
      target += 4 / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    }
    if (sizeof(T) == 2 && (bytes & 2) != 0) {
      __builtin_memcpy(target, &rest, 2);
    }
  }

  /// Keeps the compiler from loading a value again for each use.
  TENON_INLINE static Vector in_register(Vector value) {
    asm("" : "+w"(value));
    return value;
  }

  /// These two stay where they are written among the multiplications by a lane. A GEMM tile fills
  /// all the registers, so a load that came any earlier would spill one.
  TENON_INLINE static Vector load_in_order(const T* source) {
    Vector value;
    asm volatile("ldr %q0, %1" : "=w"(value) : "m"(*reinterpret_cast<const Vector*>(source)));
    return value;
  }

  /// Into one of the first 16 registers, the only ones whose 16-bit lanes can be factors.
  TENON_INLINE static Vector load_and_advance(const T*& source) {
    Vector value;
    asm volatile("ldr %q0, [%1], #16" : "=x"(value), "+r"(source));
    return value;
  }

 private:
  template <typename Piece>
  TENON_INLINE static Piece read(const T* source, size_t byte_offset) {
    Piece piece;
    const size_t index = byte_offset / sizeof(T);
    __builtin_memcpy(&piece, source + index, sizeof(piece));
    return piece;
  }
};

}  // namespace tenon::cpu::arm

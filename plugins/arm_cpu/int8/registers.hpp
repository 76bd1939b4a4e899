// The ARMv8.0 operations of the 8-bit kernels. They are in an unnamed namespace, so no template
// that takes them is visible to the linker.
#pragma once

#include <cstddef>
#include <cstdint>

#include <arm_neon.h>

#include "kernels/lanes.hpp"

namespace tenon::cpu::arm {
namespace {

struct Registers {
  using Ints = int32x4_t;
  using Floats = float32x4_t;
  using Words = uint32_t __attribute__((vector_size(16)));
  using Halves = uint16_t __attribute__((vector_size(16)));
  static constexpr size_t kLanes = 4;
  static constexpr size_t kGroup = 16;

  static Ints load(const void* from) { return Ints(vld1q_u8(static_cast<const uint8_t*>(from))); }
  static void store(void* to, Ints value) {
    vst1q_u8(static_cast<uint8_t*>(to), uint8x16_t(value));
  }
  static Ints broadcast(int32_t value) { return vdupq_n_s32(value); }
  static Floats broadcast(float value) { return vdupq_n_f32(value); }

  static Floats to_floats(Ints value) { return vcvtq_f32_s32(value); }
  static Ints round(Floats value) { return vcvtnq_s32_f32(value); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
  static Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }

  static Ints load_as_words(const uint8_t* from) {
    uint32_t word = 0;
    __builtin_memcpy(&word, from, sizeof word);
    return Ints(vmovl_u16(vget_low_u16(vmovl_u8(uint8x8_t(vdup_n_u32(word))))));
  }
  static Ints load_as_halves(const uint8_t* from) { return Ints(vmovl_u8(vld1_u8(from))); }

  /// The first `count` bytes, fewer than a vector. The others are unspecified.
  TENON_INLINE static Ints load_first(const uint8_t* from, size_t count) {
    uint64_t rest = 0;
    for (size_t i = count; i % 4 != 0;) {
      rest = rest << 8 | from[--i];
    }
    if ((count & 4) != 0) {
      uint32_t word = 0;
      __builtin_memcpy(&word, from + (count & 8), sizeof word);
      rest = rest << 32 | word;
    }
    const uint8x8_t last = vcreate_u8(rest);
    return Ints(vcombine_u8((count & 8) != 0 ? vld1_u8(from) : last, last));
  }

  TENON_INLINE static void store_first(void* to, Ints value, size_t count) {
    auto* next = static_cast<uint8_t*>(to);
    uint64_t bytes = vgetq_lane_u64(uint64x2_t(value), 0);
    if ((count & 8) != 0) {
      __builtin_memcpy(next, &bytes, 8);
      bytes = vgetq_lane_u64(uint64x2_t(value), 1);
      next += 8;
    }
    if ((count & 4) != 0) {
      __builtin_memcpy(next, &bytes, 4);
      bytes >>= 32;
      next += 4;
    }
    for (size_t i = 0; i < count % 4; ++i, bytes >>= 8) {
      next[i] = static_cast<uint8_t>(bytes);
    }
  }

  /// Four vectors as one of bytes, in order: max(saturate(v + zero), least). `zero` is in each 16
  /// bits of its vector, and `least` in each byte.
  TENON_INLINE static Ints narrow(const Ints (&v)[4], Ints zero, Ints least) {
    const int16x8_t low = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(v[0]), v[1]), int16x8_t(zero));
    const int16x8_t high = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(v[2]), v[3]), int16x8_t(zero));
    return Ints(vmaxq_u8(vqmovun_high_s16(vqmovun_s16(low), high), uint8x16_t(least)));
  }

  /// Levels less 128, as int8.
  static Ints to_signed(Ints levels) { return Ints(uint8x16_t(levels) ^ vdupq_n_u8(0x80)); }

  // Volatile statements keep their order, and so give an in-order core its loads early. A load also
  // takes no arithmetic pipe, unlike the copy that g++ would make of a value that it had kept.
  // These loads do not tell the compiler what they read: call `publish` after writing it.

  /// Loads those of vectors `First` and `First + 1` at `from` that are below `End`.
  template <size_t First, size_t End, size_t Count>
  TENON_INLINE static void load_two(const void* from, Ints (&to)[Count]) {
    constexpr size_t kOffset = First * sizeof(Ints);
    if constexpr (First + 1 < End) {
      asm volatile("ldp %q0, %q1, [%2, %3]"
                   : "=w"(to[First % Count]), "=w"(to[First % Count + 1])
                   : "r"(from), "i"(kOffset));
    } else {
      asm volatile("ldr %q0, [%1, %2]" : "=w"(to[First % Count]) : "r"(from), "i"(kOffset));
    }
  }

  template <size_t First = 0, size_t Count>
  TENON_INLINE static void load_all(const void* from, Ints (&to)[Count]) {
    for_each_constant<(Count + 1) / 2>([&](auto pair) TENON_INLINE {
      load_two<First + 2 * decltype(pair)::kValue, First + Count>(from, to);
    });
  }

  /// 4, 8 or 16 bytes, in the lowest lanes.
  template <size_t Bytes>
  TENON_INLINE static Ints load_run(const void* from, size_t offset) {
    Ints run;
    if constexpr (Bytes == 4) {  // NOLINT(bugprone-branch-clone): the instructions differ.
      asm volatile("ldr %s0, [%1, %2]" : "=w"(run) : "r"(from), "r"(offset));
    } else if constexpr (Bytes == 8) {
      asm volatile("ldr %d0, [%1, %2]" : "=w"(run) : "r"(from), "r"(offset));
    } else {
      asm volatile("ldr %q0, [%1, %2]" : "=w"(run) : "r"(from), "r"(offset));
    }
    return run;
  }

  TENON_INLINE static Ints load_and_step(const uint8_t*& from, size_t step) {
    Ints levels;
    asm volatile("ld1 {%0.16b}, [%1], %2" : "=w"(levels), "+r"(from) : "r"(step));
    return levels;
  }

  template <typename Vector>
  TENON_INLINE static Vector fetch(const Vector& stored) {
    Vector value;
    asm volatile("ldr %q0, %1" : "=w"(value) : "m"(stored));
    return value;
  }

  /// Has a value computed here, so that the registers of its operands become free.
  TENON_INLINE static Ints now(Ints value) {
    asm volatile("" : "+w"(value));
    return value;
  }

  TENON_INLINE static void publish(const void* data) { asm volatile("" ::"r"(data) : "memory"); }
};

}  // namespace
}  // namespace tenon::cpu::arm

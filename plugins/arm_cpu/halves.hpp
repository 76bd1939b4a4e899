// The `Isa` of the float16 kernels, for files that are compiled with fp16 arithmetic.
#pragma once

#include "isa.hpp"

namespace tenon::cpu::arm {

/// `Local` is a type of an unnamed namespace, which keeps every instance from the linker.
template <typename Local>
struct HalvesFor : Neon<Half, float16x8_t> {
  /// The rounding errors of this many random terms are about 1.6e-3 of their sum. Setting the sums
  /// aside takes 2% of the arithmetic's time.
  static constexpr size_t kLongestSum = 128;

  static Vector broadcast(float value) { return vdupq_n_f16(static_cast<Half>(value)); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f16(c, a, b); }
  static Vector clamp(Vector value, Vector min, Vector max) {
    return vminq_f16(vmaxq_f16(value, min), max);
  }

  static void accumulate(Vector& sum, Vector a, Vector b) {
    asm("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  }

  /// sum += a * b[Lane]
  template <size_t Lane>
  static void accumulate_lane(Vector& sum, Vector a, Vector b) {
    asm volatile("fmla %0.8h, %1.8h, %2.h[%c3]" : "+w"(sum) : "w"(a), "x"(b), "i"(Lane));
  }
};

}  // namespace tenon::cpu::arm

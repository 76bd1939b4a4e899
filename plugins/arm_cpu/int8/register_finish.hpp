// Makes levels of sums that are still in registers, to the same bits as finish_tile. A conversion
// costs a Cortex-A76 as much as two additions, and on one pipe alone, so it rounds by adding
// 1.5 * 2^23: floats of that size are whole numbers. With Finish::is_small, the sums also begin at
// the bits of that number, and so are floats already.
#pragma once

#include "int8/kernels/finish.hpp"
#include "registers.hpp"

namespace tenon::cpu::arm {

/// Whether a rounding does no more than saturate.
template <typename Isa>
bool is_bare(const int8::Rounding& rounding) {
  return rounding.zero_point == 0 && rounding.min == 0 && rounding.max == 255;
}

/// The constants, in memory. Each stage fetches its own, as there are not registers for them all.
template <typename Isa>
class RegisterFinish {
 public:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  /// From rounded floats to levels.
  struct Narrowing {
    /// With two vectors, the upper half is unspecified.
    template <bool IsBare, size_t Vectors>
    TENON_INLINE uint8x16_t apply(const Ints (&rounded)[Vectors]) const {
      const auto halves = [&](size_t v) TENON_INLINE {
        const int16x8_t steps = vuzp1q_s16(int16x8_t(rounded[v]), int16x8_t(rounded[v + 1]));
        return IsBare ? steps : vaddq_s16(steps, zero);
      };
      const uint8x8_t low = vqmovun_s16(halves(0));
      uint8x16_t levels = vcombine_u8(low, uint8x8_t{});
      if constexpr (Vectors == 4) {
        levels = vqmovun_high_s16(low, halves(2));
      }
      return IsBare ? levels : vminq_u8(vmaxq_u8(levels, least), most);
    }

    int16x8_t zero;
    uint8x16_t least;
    uint8x16_t most;
  };

  static bool takes(const int8::Finish& finish) {
    const float factors =
        __builtin_fabsf(finish.own_scale) + __builtin_fabsf(finish.residual_scale);
    return finish.result == int8::Result::Levels && finish.weight_zeros == nullptr &&
           255 * factors < int8::kSmallSteps;
  }

  explicit RegisterFinish(const int8::Finish& finish) {
    const int8::Rounding& first = finish.rounding;
    const int8::Rounding& last = finish.residual != nullptr ? finish.sum_rounding : first;
    narrowing_ = {vdupq_n_s16(static_cast<int16_t>(last.zero_point)),
                  vdupq_n_u8(static_cast<uint8_t>(last.min)),
                  vdupq_n_u8(static_cast<uint8_t>(last.max))};
    own_least_ = raised(first.min - first.zero_point);
    own_most_ = raised(first.max - first.zero_point);
    own_origin_ = raised(finish.own_zero - first.zero_point);
    residual_origin_ = raised(finish.residual_zero);
    factors_ = Floats{finish.own_scale, finish.residual_scale, 0, 0};
    for (uint32_t v = 0; v < 4; ++v) {
      picks_[v] = Ints(uint32x4_t{0, 1, 2, 3} + (0xFFFFFF00 + 4 * v));
    }
  }

  /// Where the sums of a vector of columns begin.
  TENON_INLINE static Ints start(const int32_t* column_sums, int32_t x_zero, bool is_small = true) {
    return vmlsq_n_s32(is_small ? Ints(raised(0)) : Ints{}, Isa::load(column_sums), x_zero);
  }

  TENON_INLINE Floats whole() const { return Isa::fetch(whole_); }

  template <bool IsBare>
  TENON_INLINE Narrowing narrowing() const {
    if constexpr (IsBare) {
      return Narrowing{int16x8_t{}, uint8x16_t{}, uint8x16_t{}};
    }
    return {Isa::fetch(narrowing_.zero), Isa::fetch(narrowing_.least), Isa::fetch(narrowing_.most)};
  }

  /// Leaves `Count` sums from `First` on as `whole` plus their rounded f. With intrinsics, g++
  /// copies registers, and puts each operation straight after the one that it waits for.
  template <bool IsSmall, size_t First, size_t Count, size_t Vectors>
  TENON_INLINE static void round(Ints (&sums)[Vectors], const Ints (&scales)[Count],
                                 const float* biases, Floats whole) {
    Ints reals[Count];
    if constexpr (Count == 2) {
      asm volatile(
          "ldp %q2, %q3, [%7, %8]\n"
          ".if %c9\n"
          "fsub %0.4s, %0.4s, %6.4s\n fsub %1.4s, %1.4s, %6.4s\n"
          ".else\n"
          "scvtf %0.4s, %0.4s\n scvtf %1.4s, %1.4s\n"
          ".endif\n"
          "fmla %2.4s, %0.4s, %4.4s\n fmla %3.4s, %1.4s, %5.4s\n"
          "fadd %0.4s, %2.4s, %6.4s\n fadd %1.4s, %3.4s, %6.4s"
          : "+&w"(sums[First]), "+&w"(sums[First + 1]), "=&w"(reals[0]), "=&w"(reals[1])
          : "w"(scales[0]), "w"(scales[1]), "w"(whole), "r"(biases), "i"(First * sizeof(Ints)),
            "i"(int{IsSmall}));
    } else {
      asm volatile(
          "ldp %q4, %q5, [%13]\n ldp %q6, %q7, [%13, 32]\n"
          ".if %c14\n"
          "fsub %0.4s, %0.4s, %12.4s\n fsub %1.4s, %1.4s, %12.4s\n"
          "fsub %2.4s, %2.4s, %12.4s\n fsub %3.4s, %3.4s, %12.4s\n"
          ".else\n"
          "scvtf %0.4s, %0.4s\n scvtf %1.4s, %1.4s\n scvtf %2.4s, %2.4s\n scvtf %3.4s, %3.4s\n"
          ".endif\n"
          "fmla %4.4s, %0.4s, %8.4s\n fmla %5.4s, %1.4s, %9.4s\n"
          "fmla %6.4s, %2.4s, %10.4s\n fmla %7.4s, %3.4s, %11.4s\n"
          "fadd %0.4s, %4.4s, %12.4s\n fadd %1.4s, %5.4s, %12.4s\n"
          "fadd %2.4s, %6.4s, %12.4s\n fadd %3.4s, %7.4s, %12.4s"
          : "+&w"(sums[0]), "+&w"(sums[1]), "+&w"(sums[2]), "+&w"(sums[3]), "=&w"(reals[0]),
            "=&w"(reals[1]), "=&w"(reals[2]), "=&w"(reals[3])
          : "w"(scales[0]), "w"(scales[1]), "w"(scales[2]), "w"(scales[3]), "w"(whole), "r"(biases),
            "i"(int{IsSmall}));
    }
  }

  /// Calls store(row, levels) for each row in order. `residual` is that of the first.
  template <bool IsSmall, bool HasResidual, bool IsBare, size_t Rows, size_t Vectors,
            typename Store>
  TENON_INLINE void apply(Ints (&sums)[Rows][Vectors], const float* column_scales,
                          const float* biases, const uint8_t* residual, size_t stride,
                          const Store& store) const {
    const Floats origin = whole();
    Ints scales[Vectors];
    Isa::load_all(column_scales, scales);
#pragma GCC unroll 8
    for (size_t r = 0; r < Rows; ++r) {
      if constexpr (Rows * Vectors <= 20) {
        round<IsSmall, 0>(sums[r], scales, biases, origin);
      } else {
        // There are registers for only two biases.
        round<IsSmall, 0>(sums[r], {scales[0], scales[1]}, biases, origin);
        round<IsSmall, 2>(sums[r], {scales[2], scales[3]}, biases, origin);
      }
    }
    if constexpr (HasResidual || !IsSmall) {
      clamp<HasResidual>(sums);
    }
    if constexpr (HasResidual) {
      add_residual(sums, residual, stride, origin);
    }
    const Narrowing last = narrowing<IsBare>();
#pragma GCC unroll 8
    for (size_t r = 0; r < Rows; ++r) {
      store(r, last.template apply<IsBare>(sums[r]));
    }
  }

 private:
  TENON_INLINE static Floats raised(int32_t steps) {
    return vdupq_n_f32(Rounder<Isa>::kWhole + static_cast<float>(steps));
  }

  /// Does one operation to each of some vectors before the next begins, as an in-order core needs.
  template <size_t Count, typename Operation>
  TENON_INLINE static void in_turn(Ints* vectors, const Operation& operation) {
#pragma GCC unroll 4
    for (size_t v = 0; v < Count; ++v) {
      vectors[v] = Isa::now(Ints(operation(Floats(vectors[v]), v)));
    }
  }

  /// Brings rounded floats into the range of the levels. `Centers` makes them levels less own_zero.
  template <bool Centers, size_t Rows, size_t Vectors>
  TENON_INLINE void clamp(Ints (&sums)[Rows][Vectors]) const {
    const Floats least = Isa::fetch(own_least_);
    const Floats most = Isa::fetch(own_most_);
    const Floats origin = Centers ? Isa::fetch(own_origin_) : Floats{};
#pragma GCC unroll 8
    for (auto& row : sums) {
      in_turn<Vectors>(row, [&](Floats x, size_t) { return vmaxq_f32(x, least); });
      in_turn<Vectors>(row, [&](Floats x, size_t) { return vminq_f32(x, most); });
      if constexpr (Centers) {
        in_turn<Vectors>(row, [&](Floats x, size_t) { return x - origin; });
      }
    }
  }

  template <size_t Rows, size_t Vectors>
  TENON_INLINE void add_residual(Ints (&sums)[Rows][Vectors], const uint8_t* residual,
                                 size_t stride, Floats whole) const {
    const Floats origin = Isa::fetch(residual_origin_);
    const Floats factors = Isa::fetch(factors_);
    // A level in its lowest byte makes a float that much larger, and the other bytes never change.
    auto carrier = uint8x16_t(Isa::fetch(whole_));
#pragma GCC unroll 8
    for (size_t r = 0; r < Rows; ++r, residual = unforeseen<Isa>(residual + stride)) {
      const auto levels = uint8x16_t(Isa::template load_run<4 * Vectors>(residual, 0));
      Ints others[Vectors];
      Isa::load_all(picks_, others);
      in_turn<Vectors>(others, [&](Floats picks, size_t) {
        carrier = vqtbx1q_u8(carrier, levels, uint8x16_t(picks));
        return Floats(carrier) - origin;
      });
      in_turn<Vectors>(others, [&](Floats x, size_t) { return vmulq_laneq_f32(x, factors, 1); });
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        asm volatile("fmla %0.4s, %1.4s, %2.s[0]"
                     : "+w"(others[v])
                     : "w"(sums[r][v]), "w"(factors));
      }
      in_turn<Vectors>(sums[r], [&](Floats, size_t v) { return Floats(others[v]) + whole; });
    }
  }

  Ints picks_[4];  ///< For each vector of columns, indices that put its levels in their lanes.
  Floats whole_ = raised(0);
  Narrowing narrowing_;
  Floats own_least_;
  Floats own_most_;
  Floats own_origin_;
  Floats residual_origin_;
  Floats factors_;
};

}  // namespace tenon::cpu::arm

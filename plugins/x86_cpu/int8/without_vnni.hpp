// The tables of an instruction set without VNNI. vpmaddubsw saturates where two large products
// meet, so it runs only on weights that have been made safe for it. All else widens its factors to
// 16 bits, which also lets Winograd's method work on them.
#pragma once

#include "depthwise.hpp"
#include "int8/kernels/winograd.hpp"

namespace tenon::cpu::x86 {

template <typename Registers>
struct WithHalves : Registers {
  using Ints = typename Registers::Ints;
  static constexpr size_t kElementBytes = 2;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    Registers::accumulate_halves(sum, levels, weights);
  }
};

template <typename Registers>
struct WithPairs : Registers {
  using Ints = typename Registers::Ints;
  static constexpr size_t kElementBytes = 1;
  static constexpr bool kAddsPairs = true;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    Registers::accumulate_pairs(sum, levels, weights);
  }
};

template <typename Isa>
constexpr int8::Microkernels paired_table(const char* instruction_set, const int8::Gemm& gemm) {
  return {.instruction_set = instruction_set,
          .lanes = Isa::kLanes,
          .element_bytes = Isa::kElementBytes,
          .gemm = gemm,
          .stage = stage_levels<Isa>,
          .pairing = int8::Pairing::Corrected};
}

}  // namespace tenon::cpu::x86

// The 8-bit microkernels for ARMv8.0. They widen their factors to 16 bits, which also lets
// Winograd's method work on them; the GEMM for symmetric weights does not need to.
#include "depthwise.hpp"
#include "gemm.hpp"
#include "int8/kernels/winograd.hpp"
#include "tables.hpp"
#include "tiles.hpp"

namespace tenon::cpu::arm {
namespace {

struct Isa : Registers {
  static constexpr size_t kElementBytes = 2;
  static constexpr int32_t kLevelShift = 0;
  static constexpr size_t kRows = 5;
  static constexpr size_t kPieceBytes = 2;
  static constexpr size_t kPieceVectors = 2;

  template <size_t Rows, size_t Vectors>
  using Tile = LaneTile<Isa, Rows, Vectors>;

  /// Each half of `weights` has four columns' weights for one of the word's two levels.
  template <size_t Word, size_t Index, size_t Vectors>
  TENON_INLINE static void multiply(Ints (&sums)[Vectors], Ints levels, Ints weights) {
    constexpr size_t kLow = 2 * Index;
    constexpr size_t kHigh = kLow + 1;
    asm volatile("smlal %0.4s, %1.4h, %2.h[%c3]"
                 : "+w"(sums[kLow % Vectors])
                 : "w"(weights), "x"(levels), "i"(2 * Word + kLow / Vectors));
    asm volatile("smlal2 %0.4s, %1.8h, %2.h[%c3]"
                 : "+w"(sums[kHigh % Vectors])
                 : "w"(weights), "x"(levels), "i"(2 * Word + kHigh / Vectors));
  }

  TENON_INLINE static void spread(const Ints (&levels)[1], Ints (&halves)[2]) {
    halves[0] = Ints(vmovl_u8(vget_low_u8(uint8x16_t(levels[0]))));
    halves[1] = Ints(vmovl_high_u8(uint8x16_t(levels[0])));
  }

  TENON_INLINE static void accumulate(Ints (&sums)[4], const Ints (&halves)[2],
                                      const Ints (&weights)[2]) {
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; ++i) {
      asm volatile("smlal %0.4s, %1.4h, %2.4h"
                   : "+w"(sums[2 * i])
                   : "w"(halves[i]), "w"(weights[i]));
      asm volatile("smlal2 %0.4s, %1.8h, %2.8h"
                   : "+w"(sums[2 * i + 1])
                   : "w"(halves[i]), "w"(weights[i]));
    }
  }
};

struct Pairs : Registers {
  static constexpr size_t kElementBytes = 1;
  static constexpr int32_t kLevelShift = 128;
  static constexpr size_t kRows = 4;
  static constexpr size_t kPieceBytes = 2;

  template <size_t Rows, size_t Vectors>
  using Tile = PairTile<Pairs, Rows, Vectors>;
};

constexpr int8::Microkernels kPaired{
    .instruction_set = "neon",
    .lanes = Pairs::kLanes,
    .element_bytes = Pairs::kElementBytes,
    .level_shift = Pairs::kLevelShift,
    .gemm = block_gemm_kernel<Pairs>("gemm_i8_pairs_4x16_neon"),
    .stage = stage_lines<Pairs>,
    .pairing = int8::Pairing::Symmetric,
};

constexpr int8::Winograd kWinograd[] = {
    integer_winograd<Isa, TwoIntegers>("winograd_i8_2x2_neon"),
    integer_winograd<Isa, FourIntegers>("winograd_i8_4x4_neon"),
};

}  // namespace

constinit const int8::Microkernels kNeonIntegerMicrokernels{
    .instruction_set = "neon",
    .lanes = Isa::kLanes,
    .element_bytes = Isa::kElementBytes,
    .gemm = block_gemm_kernel<Isa>("gemm_i8_5x16_neon"),
    .stage = stage_lines<Isa>,
    .finish = finish_tile<Isa>,
    .gains_from_small = true,
    .depthwise_name = "depthwise_i8_neon",
    .depthwise = SpreadDepthwise<Isa>::run,
    .depthwise_piece_bytes = Isa::kPieceBytes,
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(int8::Winograd),
    .wide = &kNeonIntegerMicrokernels,
    .paired = &kPaired,
};

}  // namespace tenon::cpu::arm

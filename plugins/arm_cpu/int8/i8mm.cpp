// The 8-bit microkernels for usmmla and usdot, which take the levels as they are.
#include "with_dot.hpp"

namespace tenon::cpu::arm {
namespace {

struct Products : Registers {
  static constexpr int32_t kLevelShift = 0;
  static constexpr size_t kRows = 6;
  static constexpr size_t kPieceBytes = 8;

  template <size_t Rows, size_t Vectors>
  using Tile = BlockTile<Products, Rows, Vectors>;

  TENON_INLINE static void multiply_blocks(Ints& sums, Ints levels, Ints weights) {
    asm volatile("usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(levels), "w"(weights));
  }

  TENON_INLINE static void dot(Ints& sum, Ints levels, Ints weights) {
    asm volatile("usdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(levels), "w"(weights));
  }
};

}  // namespace

constinit const int8::Microkernels kI8mmMicrokernels =
    dot_table<WithDot<Products>>("i8mm", "gemm_i8_6x16_i8mm", "depthwise_i8_i8mm");

}  // namespace tenon::cpu::arm

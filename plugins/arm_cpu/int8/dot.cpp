// The 8-bit microkernels for sdot, which takes both its factors signed.
#include "with_dot.hpp"

namespace tenon::cpu::arm {
namespace {

struct Products : Registers {
  static constexpr int32_t kLevelShift = 128;
  static constexpr size_t kRows = 5;
  static constexpr size_t kPieceBytes = int8::kWordBytes;

  template <size_t Rows, size_t Vectors>
  using Tile = LaneTile<Products, Rows, Vectors>;

  template <size_t Word, size_t Index, size_t Vectors>
  TENON_INLINE static void multiply(Ints (&sums)[Vectors], Ints levels, Ints weights) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%c3]"
                 : "+w"(sums[Index])
                 : "w"(weights), "w"(levels), "i"(Word));
  }

  TENON_INLINE static void dot(Ints& sum, Ints levels, Ints weights) {
    asm volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(levels), "w"(weights));
  }
};

}  // namespace

constinit const int8::Microkernels kDotMicrokernels =
    dot_table<WithDot<Products>>("dot", "gemm_i8_5x16_dot", "depthwise_i8_dot");

}  // namespace tenon::cpu::arm

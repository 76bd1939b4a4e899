// The 8-bit microkernels for AVX2. vpmaddubsw saturates where two large products meet, so the
// factors are widened to 16 bits, which also lets Winograd's method work on them.
#include "depthwise.hpp"
#include "tables.hpp"
#include "winograd.hpp"
#include "ymm.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Isa : Ymm {
  static constexpr size_t kElementBytes = 2;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+x"(sum), "=&x"(products)
        : "x"(levels), "x"(weights));
  }
};

constexpr int8::Winograd kWinograd[] = {
    integer_winograd<Isa, TwoIntegers>("winograd_i8_2x2_avx2"),
    integer_winograd<Isa, FourIntegers>("winograd_i8_4x4_avx2"),
};

}  // namespace

constinit const int8::Microkernels kAvx2IntegerMicrokernels{
    .instruction_set = "avx2",
    .lanes = Isa::kLanes,
    .element_bytes = Isa::kElementBytes,
    .gemm = word_gemm_kernel<Isa, 6, 2>("gemm_i8_6x16_avx2"),
    .stage = stage_levels<Isa>,
    .finish = finish_tile<Isa>,
    .depthwise_name = "depthwise_i8_avx2",
    .depthwise = WordDepthwise<Isa>::run,
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(int8::Winograd),
    .wide = &kAvx2IntegerMicrokernels,
};

}  // namespace tenon::cpu::x86

// The 8-bit microkernels for AVX-512BW, which widen their factors as those for AVX2 do.
#include "depthwise.hpp"
#include "tables.hpp"
#include "winograd.hpp"
#include "zmm.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Isa : Zmm {
  static constexpr size_t kElementBytes = 2;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(levels), "v"(weights));
  }
};

constexpr int8::Winograd kWinograd[] = {
    integer_winograd<Isa, TwoIntegers>("winograd_i8_2x2_avx512"),
    integer_winograd<Isa, FourIntegers>("winograd_i8_4x4_avx512"),
};

}  // namespace

constinit const int8::Microkernels kAvx512IntegerMicrokernels{
    .instruction_set = "avx512",
    .lanes = Isa::kLanes,
    .element_bytes = Isa::kElementBytes,
    .gemm = word_gemm_kernel<Isa, 6, 4>("gemm_i8_6x64_avx512"),
    .stage = stage_levels<Isa>,
    .finish = finish_tile<Isa>,
    .depthwise_name = "depthwise_i8_avx512",
    .depthwise = WordDepthwise<Isa>::run,
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(int8::Winograd),
    .wide = &kAvx512IntegerMicrokernels,
};

}  // namespace tenon::cpu::x86

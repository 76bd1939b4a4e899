// The 8-bit microkernels for AVX2.
#include "tables.hpp"
#include "without_vnni.hpp"
#include "ymm.hpp"

namespace tenon::cpu::x86 {
namespace {

using Isa = WithHalves<Ymm>;
using Pairs = WithPairs<Ymm>;

constexpr int8::Microkernels kPaired =
    paired_table<Pairs>("avx2", word_gemm_kernel<Pairs, 5, 2>("gemm_i8_pairs_5x16_avx2"));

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
    .paired = &kPaired,
};

}  // namespace tenon::cpu::x86

// The 8-bit microkernels for AVX-512BW.
#include "tables.hpp"
#include "without_vnni.hpp"
#include "zmm.hpp"

namespace tenon::cpu::x86 {
namespace {

using Isa = WithHalves<Zmm>;
using Pairs = WithPairs<Zmm>;

constexpr int8::Microkernels kPaired =
    paired_table<Pairs>("avx512", word_gemm_kernel<Pairs, 6, 4>("gemm_i8_pairs_6x64_avx512"));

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
    .paired = &kPaired,
};

}  // namespace tenon::cpu::x86

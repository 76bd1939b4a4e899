// The float16 microkernels, for CPUs with ARMv8.2's half-precision arithmetic.
#include "halves.hpp"
#include "kernels/copy.hpp"
#include "kernels/depthwise.hpp"
#include "kernels/gemm.hpp"
#include "kernels/winograd.hpp"
#include "tables.hpp"

namespace tenon::cpu::arm {
namespace {

struct Local;
using Halves = HalvesFor<Local>;

constexpr GemmKernel<Half> kGemm[] = {gemm_kernel<Halves, 6, 4>("gemm_f16_6x32_neon")};

constexpr SlidingKernel<Half> kSliding[] = {
    sliding_kernel<Halves, 3, 1>("depthwise_f16_3x3s1_neon"),
    sliding_kernel<Halves, 3, 2>("depthwise_f16_3x3s2_neon"),
    sliding_kernel<Halves, 5, 1>("depthwise_f16_5x5s1_neon"),
    sliding_kernel<Halves, 5, 2>("depthwise_f16_5x5s2_neon"),
    sliding_kernel<Halves, 7, 1>("depthwise_f16_7x7s1_neon"),
};

/// With 4x4 tiles, the errors at their corners reach a tenth of a typical result.
constexpr WinogradKernel<Half> kWinograd[] = {
    winograd_kernel<Halves, TwoOutputs>("winograd_f16_2x2_neon"),
};

}  // namespace

constinit const Microkernels<Half> kHalfMicrokernels{
    .instruction_set = "neon",
    .lanes = Halves::kLanes,
    .fetch_cost = kFetchCost,
    .gemm = kGemm,
    .gemm_count = sizeof(kGemm) / sizeof(kGemm[0]),
    .sliding = kSliding,
    .sliding_count = sizeof(kSliding) / sizeof(kSliding[0]),
    .depthwise = {"depthwise_f16_any_neon", depthwise<Halves>},
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(kWinograd[0]),
    .copy = copy<Halves>,
};

}  // namespace tenon::cpu::arm

// The float32 microkernels, for any AArch64 CPU.
#include "isa.hpp"
#include "kernels/copy.hpp"
#include "kernels/depthwise.hpp"
#include "kernels/dots.hpp"
#include "kernels/gemm.hpp"
#include "kernels/winograd.hpp"
#include "tables.hpp"

namespace tenon::cpu::arm {
namespace {

struct Singles : Neon<float, float32x4_t> {
  static constexpr size_t kLongestSum = 0;
  static constexpr size_t kTransposedRows = 4;

  static Vector broadcast(float value) { return vdupq_n_f32(value); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f32(c, a, b); }
  static float total(Vector value) { return vaddvq_f32(value); }
  static Vector clamp(Vector value, Vector min, Vector max) {
    return vminq_f32(vmaxq_f32(value, min), max);
  }

  /// sum += a * b. With the intrinsic, g++ moves sums between registers and then runs out of them.
  static void accumulate(Vector& sum, Vector a, Vector b) {
    asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  }

  /// sum += a * b[Lane]
  template <size_t Lane>
  static void accumulate_lane(Vector& sum, Vector a, Vector b) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%c3]" : "+w"(sum) : "w"(a), "w"(b), "i"(Lane));
  }

  /// Transposes 4 rows of 4 floats.
  static void transpose_block(const float* source, size_t source_stride, float* target,
                              size_t target_stride) {
    const auto row = [&](size_t i) { return load(source + i * source_stride); };
    const float32x4x2_t even = vzipq_f32(row(0), row(2));
    const float32x4x2_t odd = vzipq_f32(row(1), row(3));
    store(target, vzip1q_f32(even.val[0], odd.val[0]));
    store(target + target_stride, vzip2q_f32(even.val[0], odd.val[0]));
    store(target + 2 * target_stride, vzip1q_f32(even.val[1], odd.val[1]));
    store(target + 3 * target_stride, vzip2q_f32(even.val[1], odd.val[1]));
  }
};

constexpr GemmKernel<float> kGemm[] = {gemm_kernel<Singles, 6, 4>("gemm_f32_6x16_neon")};

constexpr SlidingKernel<float> kSliding[] = {
    sliding_kernel<Singles, 3, 1>("depthwise_f32_3x3s1_neon"),
    sliding_kernel<Singles, 3, 2>("depthwise_f32_3x3s2_neon"),
    sliding_kernel<Singles, 5, 1>("depthwise_f32_5x5s1_neon"),
    sliding_kernel<Singles, 5, 2>("depthwise_f32_5x5s2_neon"),
    sliding_kernel<Singles, 7, 1>("depthwise_f32_7x7s1_neon"),
    sliding_kernel<Singles, 3, 1, Mixing::WholeVector>("grouped_f32_3x3s1_neon"),
    sliding_kernel<Singles, 3, 2, Mixing::WholeVector>("grouped_f32_3x3s2_neon"),
};

constexpr WinogradKernel<float> kWinograd[] = {
    winograd_kernel<Singles, TwoOutputs>("winograd_f32_2x2_neon"),
    winograd_kernel<Singles, FourOutputs>("winograd_f32_4x4_neon"),
};

}  // namespace

constinit const Microkernels<float> kNeonMicrokernels{
    .instruction_set = "neon",
    .lanes = Singles::kLanes,
    .fetch_cost = kFetchCost,
    .gemm = kGemm,
    .gemm_count = sizeof(kGemm) / sizeof(kGemm[0]),
    .sliding = kSliding,
    .sliding_count = sizeof(kSliding) / sizeof(kSliding[0]),
    .depthwise = {"depthwise_f32_any_neon", depthwise<Singles>},
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(kWinograd[0]),
    .copy = copy<Singles>,
    .transpose = transpose<Singles>,
    .dots = dots_kernel<Singles>("dots_f32_neon"),
};

}  // namespace tenon::cpu::arm

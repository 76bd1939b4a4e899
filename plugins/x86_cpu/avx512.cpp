// The microkernels for AVX-512: 32 registers of 16 floats.
#include <immintrin.h>

#include "isa.hpp"
#include "kernels/copy.hpp"
#include "kernels/depthwise.hpp"
#include "kernels/dots.hpp"
#include "kernels/gemm.hpp"
#include "kernels/winograd.hpp"
#include "tables.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Avx512 : X86 {
  using Vector = __m512;
  using Mask = __mmask16;
  static constexpr size_t kLanes = 16;
  /// The forms without a mask draw false warnings of uninitialised values from g++ 12.
  static constexpr Mask kAll = 0xFFFF;

  static Vector broadcast(float value) { return _mm512_set1_ps(value); }
  static Vector load(const float* source) { return _mm512_loadu_ps(source); }
  static void store(float* target, Vector value) { _mm512_storeu_ps(target, value); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }

  static Mask first_lanes(size_t count) { return static_cast<Mask>((1U << count) - 1); }
  static Vector load(const float* source, Mask mask) { return _mm512_maskz_loadu_ps(mask, source); }
  static void store(float* target, Vector value, Mask mask) {
    _mm512_mask_storeu_ps(target, mask, value);
  }

  static float total(Vector value) {
    const __m512d halves = _mm512_castps_pd(value);
    return total_of_eight(_mm256_castpd_ps(_mm512_maskz_extractf64x4_pd(0xF, halves, 0)) +
                          _mm256_castpd_ps(_mm512_maskz_extractf64x4_pd(0xF, halves, 1)));
  }

  /// For each lane, where that member of its group is.
  static __m512i pick_members(size_t group, size_t member) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return (lanes & _mm512_set1_epi32(-static_cast<int>(group))) |
           _mm512_set1_epi32(static_cast<int>(member));
  }
  static Vector shuffle(Vector value, __m512i picks) {
    return _mm512_maskz_permutexvar_ps(kAll, picks, value);
  }

  /// Given a NaN, the instructions return their second operand.
  static Vector clamp(Vector value, Vector min, Vector max) {
    return _mm512_maskz_min_ps(kAll, max, _mm512_maskz_max_ps(kAll, min, value));
  }

  /// sum += a * b. With the intrinsic, g++ moves sums between registers and then runs out of them.
  static void accumulate(Vector& sum, Vector a, Vector b) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  }

  /// Keeps the compiler from loading a value again for each use.
  static Vector in_register(Vector value) {
    asm("" : "+v"(value));
    return value;
  }
};

constexpr GemmKernel<float> kGemm[] = {
    gemm_kernel<Avx512, 6, 4>("gemm_f32_6x64_avx512"),
    gemm_kernel<Avx512, 8, 3>("gemm_f32_8x48_avx512"),
};

constexpr SlidingKernel<float> kSliding[] = {
    sliding_kernel<Avx512, 3, 1>("depthwise_f32_3x3s1_avx512"),
    sliding_kernel<Avx512, 3, 2>("depthwise_f32_3x3s2_avx512"),
    sliding_kernel<Avx512, 5, 1>("depthwise_f32_5x5s1_avx512"),
    sliding_kernel<Avx512, 5, 2>("depthwise_f32_5x5s2_avx512"),
    sliding_kernel<Avx512, 7, 1>("depthwise_f32_7x7s1_avx512"),
    sliding_kernel<Avx512, 3, 1, Mixing::WholeVector>("grouped_f32_3x3s1_avx512"),
    sliding_kernel<Avx512, 3, 2, Mixing::WholeVector>("grouped_f32_3x3s2_avx512"),
    sliding_kernel<Avx512, 3, 1, Mixing::InVector>("shuffled_f32_3x3s1_avx512"),
    sliding_kernel<Avx512, 3, 2, Mixing::InVector>("shuffled_f32_3x3s2_avx512"),
};

constexpr WinogradKernel<float> kWinograd[] = {
    winograd_kernel<Avx512, TwoOutputs>("winograd_f32_2x2_avx512"),
    winograd_kernel<Avx512, FourOutputs>("winograd_f32_4x4_avx512"),
};

}  // namespace

constinit const Microkernels<float> kAvx512Microkernels{
    .instruction_set = "avx512",
    .lanes = Avx512::kLanes,
    .fetch_cost = 24,
    .gemm = kGemm,
    .gemm_count = sizeof(kGemm) / sizeof(kGemm[0]),
    .sliding = kSliding,
    .sliding_count = sizeof(kSliding) / sizeof(kSliding[0]),
    .depthwise = {"depthwise_f32_any_avx512", depthwise<Avx512>},
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(kWinograd[0]),
    .copy = copy<Avx512>,
    .transpose = transpose<Avx512>,
    .dots = dots_kernel<Avx512>("dots_f32_avx512"),
};

}  // namespace tenon::cpu::x86

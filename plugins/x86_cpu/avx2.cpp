// The microkernels for AVX2 with FMA: 16 registers of 8 floats.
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

struct Avx2 : X86 {
  using Vector = __m256;
  struct Mask {
    __m256i lanes;
    size_t count;
  };
  static constexpr size_t kLanes = 8;

  static Vector broadcast(float value) { return _mm256_set1_ps(value); }
  static Vector load(const float* source) { return _mm256_loadu_ps(source); }
  static void store(float* target, Vector value) { _mm256_storeu_ps(target, value); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }

  static Mask first_lanes(size_t count) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return {_mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), lanes), count};
  }
  static Vector load(const float* source, Mask mask) {
    return _mm256_maskload_ps(source, mask.lanes);
  }

  /// In pieces, since a masked store takes AMD's cores a dozen cycles or more.
  TENON_INLINE static void store(float* target, Vector value, Mask mask) {
    __m128 rest = _mm256_castps256_ps128(value);
    if ((mask.count & 4) != 0) {
      _mm_storeu_ps(target, rest);
      rest = _mm256_extractf128_ps(value, 1);
      target += 4;
    }
    if ((mask.count & 2) != 0) {
      _mm_storeu_si64(target, _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
      target += 2;
    }
    if ((mask.count & 1) != 0) {
      _mm_store_ss(target, rest);
    }
  }

  static float total(Vector value) { return total_of_eight(value); }

  /// For each lane, where that member of its group is. A group is within half of a vector.
  static __m256i pick_members(size_t group, size_t member) {
    const __m256i first = _mm256_and_si256(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                           _mm256_set1_epi32(-static_cast<int>(group)));
    return _mm256_or_si256(first, _mm256_set1_epi32(static_cast<int>(member)));
  }
  static Vector shuffle(Vector value, __m256i picks) { return _mm256_permutevar_ps(value, picks); }

  /// Given a NaN, the instructions return their second operand.
  static Vector clamp(Vector value, Vector min, Vector max) {
    return _mm256_min_ps(max, _mm256_max_ps(min, value));
  }

  /// sum += a * b. With the intrinsic, g++ moves sums between registers and then runs out of them.
  static void accumulate(Vector& sum, Vector a, Vector b) {
    asm("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
  }

  /// Keeps the compiler from loading a value again for each use.
  static Vector in_register(Vector value) {
    asm("" : "+x"(value));
    return value;
  }
};

constexpr GemmKernel<float> kGemm[] = {
    gemm_kernel<Avx2, 6, 2>("gemm_f32_6x16_avx2"),
    gemm_kernel<Avx2, 4, 3>("gemm_f32_4x24_avx2"),
};

constexpr SlidingKernel<float> kSliding[] = {
    sliding_kernel<Avx2, 3, 1>("depthwise_f32_3x3s1_avx2"),
    sliding_kernel<Avx2, 3, 2>("depthwise_f32_3x3s2_avx2"),
    sliding_kernel<Avx2, 5, 1>("depthwise_f32_5x5s1_avx2"),
    sliding_kernel<Avx2, 5, 2>("depthwise_f32_5x5s2_avx2"),
    sliding_kernel<Avx2, 7, 1>("depthwise_f32_7x7s1_avx2"),
    sliding_kernel<Avx2, 3, 1, Mixing::WholeVector>("grouped_f32_3x3s1_avx2"),
    sliding_kernel<Avx2, 3, 2, Mixing::WholeVector>("grouped_f32_3x3s2_avx2"),
    sliding_kernel<Avx2, 3, 1, Mixing::InVector>("shuffled_f32_3x3s1_avx2"),
    sliding_kernel<Avx2, 3, 2, Mixing::InVector>("shuffled_f32_3x3s2_avx2"),
};

constexpr WinogradKernel<float> kWinograd[] = {
    winograd_kernel<Avx2, TwoOutputs>("winograd_f32_2x2_avx2"),
    winograd_kernel<Avx2, FourOutputs>("winograd_f32_4x4_avx2"),
};

}  // namespace

constinit const Microkernels<float> kAvx2Microkernels{
    .instruction_set = "avx2",
    .lanes = Avx2::kLanes,
    .fetch_cost = 12,
    .gemm = kGemm,
    .gemm_count = sizeof(kGemm) / sizeof(kGemm[0]),
    .sliding = kSliding,
    .sliding_count = sizeof(kSliding) / sizeof(kSliding[0]),
    .depthwise = {"depthwise_f32_any_avx2", depthwise<Avx2>},
    .winograd = kWinograd,
    .winograd_count = sizeof(kWinograd) / sizeof(kWinograd[0]),
    .copy = copy<Avx2>,
    .transpose = transpose<Avx2>,
    .dots = dots_kernel<Avx2>("dots_f32_avx2"),
};

}  // namespace tenon::cpu::x86

// The 512-bit operations of the 8-bit kernels; ymm.hpp explains each.
#pragma once

#include <cstddef>
#include <cstdint>

// The intrinsics without a mask draw false warnings of uninitialised values from g++ 12.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/lanes.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Zmm {
  using Ints = __m512i;
  using Floats = __m512;
  using Words = uint32_t __attribute__((vector_size(64)));
  using Halves = uint16_t __attribute__((vector_size(64)));
  static constexpr size_t kLanes = 16;
  static constexpr size_t kGroup = 64;

  static Ints load(const void* from) { return _mm512_loadu_si512(from); }
  static void store(void* to, Ints value) { _mm512_storeu_si512(to, value); }
  static Ints broadcast(int32_t value) { return _mm512_set1_epi32(value); }
  static Floats broadcast(float value) { return _mm512_set1_ps(value); }

  static Floats to_floats(Ints value) { return _mm512_cvtepi32_ps(value); }
  static Ints round(Floats value) { return _mm512_cvtps_epi32(value); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }

  static Ints load_as_words(const uint8_t* from) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }
  static Ints load_as_halves(const uint8_t* from) {
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }

  static Ints load_first(const uint8_t* from, size_t count) {
    return _mm512_maskz_loadu_epi8((uint64_t{1} << count) - 1, from);
  }
  static void store_first(void* to, Ints value, size_t count) {
    _mm512_mask_storeu_epi8(to, (uint64_t{1} << count) - 1, value);
  }

  TENON_INLINE static Ints narrow(const Ints (&v)[4], Ints zero, Ints least) {
    const Ints low = _mm512_adds_epi16(_mm512_packs_epi32(v[0], v[1]), zero);
    const Ints high = _mm512_adds_epi16(_mm512_packs_epi32(v[2], v[3]), zero);
    return scatter(_mm512_max_epu8(_mm512_packus_epi16(low, high), least));
  }

  static Ints scatter(Ints bytes) {
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
  }

  TENON_INLINE static void interleave(Ints (&v)[4]) {
    const Ints first[2] = {_mm512_unpacklo_epi8(v[0], v[1]), _mm512_unpackhi_epi8(v[0], v[1])};
    const Ints second[2] = {_mm512_unpacklo_epi8(v[2], v[3]), _mm512_unpackhi_epi8(v[2], v[3])};
    v[0] = _mm512_unpacklo_epi16(first[0], second[0]);
    v[1] = _mm512_unpackhi_epi16(first[0], second[0]);
    v[2] = _mm512_unpacklo_epi16(first[1], second[1]);
    v[3] = _mm512_unpackhi_epi16(first[1], second[1]);
  }

  static Ints pick(const void* window, Ints indices) {
    return _mm512_shuffle_epi8(
        _mm512_broadcast_i32x4(_mm_loadu_si128(static_cast<const __m128i*>(window))), indices);
  }

  TENON_INLINE static void accumulate_halves(Ints& sum, Ints a, Ints b) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
  }

  TENON_INLINE static void accumulate_pairs(Ints& sum, Ints levels, Ints weights) {
    Ints pairs;
    asm("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(pairs)
        : "v"(levels), "v"(weights), "v"(broadcast(0x10001)));
  }

  static Ints in_register(Ints value) {
    asm("" : "+v"(value));
    return value;
  }
};

}  // namespace
}  // namespace tenon::cpu::x86

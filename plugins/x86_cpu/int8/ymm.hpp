// The 256-bit operations of the 8-bit kernels. Like ../kernels/lanes.hpp, it is all invisible to
// the linker.
#pragma once

#include <cstddef>
#include <cstdint>

#include <immintrin.h>

#include "kernels/lanes.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Ymm {
  using Ints = __m256i;
  using Floats = __m256;
  using Words = uint32_t __attribute__((vector_size(32)));
  using Halves = uint16_t __attribute__((vector_size(32)));
  static constexpr size_t kLanes = 8;
  static constexpr size_t kGroup = 32;

  static Ints load(const void* from) { return _mm256_loadu_si256(static_cast<const Ints*>(from)); }
  static void store(void* to, Ints value) { _mm256_storeu_si256(static_cast<Ints*>(to), value); }
  static Ints broadcast(int32_t value) { return _mm256_set1_epi32(value); }
  static Floats broadcast(float value) { return _mm256_set1_ps(value); }

  static Floats to_floats(Ints value) { return _mm256_cvtepi32_ps(value); }
  static Ints round(Floats value) { return _mm256_cvtps_epi32(value); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }

  static Ints load_as_words(const uint8_t* from) {
    return _mm256_cvtepu8_epi32(_mm_loadu_si64(from));
  }
  static Ints load_as_halves(const uint8_t* from) {
    return _mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  /// The first `count` bytes, fewer than a vector. The others are unspecified.
  TENON_INLINE static Ints load_first(const uint8_t* from, size_t count) {
    const Ints lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const Ints whole = _mm256_cmpgt_epi32(broadcast(static_cast<int32_t>(count / 4)), lanes);
    const Ints words = _mm256_maskload_epi32(reinterpret_cast<const int*>(from), whole);
    if (count % 4 == 0) {
      return words;
    }
    int32_t rest = 0;
    for (size_t i = count; i % 4 != 0;) {
      rest = rest << 8 | from[--i];
    }
    return _mm256_blendv_epi8(broadcast(rest), words, whole);
  }

  /// In pieces, since a masked store takes AMD's cores a dozen cycles or more.
  TENON_INLINE static void store_first(void* to, Ints value, size_t count) {
    auto* next = static_cast<uint8_t*>(to);
    __m128i rest = _mm256_castsi256_si128(value);
    if ((count & 16) != 0) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(next), rest);
      rest = _mm256_extracti128_si256(value, 1);
      next += 16;
    }
    if ((count & 8) != 0) {
      _mm_storeu_si64(next, rest);
      rest = _mm_unpackhi_epi64(rest, rest);
      next += 8;
    }
    auto bytes = static_cast<uint64_t>(_mm_cvtsi128_si64(rest));
    for (size_t i = 0; i < count % 8; ++i, bytes >>= 8) {
      next[i] = static_cast<uint8_t>(bytes);
    }
  }

  /// Four vectors as one of bytes, in order: max(saturate(v + zero), least). `zero` is in each 16
  /// bits of its vector, and `least` in each byte.
  TENON_INLINE static Ints narrow(const Ints (&v)[4], Ints zero, Ints least) {
    const Ints low = _mm256_adds_epi16(_mm256_packs_epi32(v[0], v[1]), zero);
    const Ints high = _mm256_adds_epi16(_mm256_packs_epi32(v[2], v[3]), zero);
    return _mm256_permutevar8x32_epi32(_mm256_max_epu8(_mm256_packus_epi16(low, high), least),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }

  /// Orders bytes so that they come out of `interleave` as they were.
  static Ints scatter(Ints bytes) {
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
  }

  /// Makes a word of each byte of the four vectors.
  TENON_INLINE static void interleave(Ints (&v)[4]) {
    const Ints first[2] = {_mm256_unpacklo_epi8(v[0], v[1]), _mm256_unpackhi_epi8(v[0], v[1])};
    const Ints second[2] = {_mm256_unpacklo_epi8(v[2], v[3]), _mm256_unpackhi_epi8(v[2], v[3])};
    v[0] = _mm256_unpacklo_epi16(first[0], second[0]);
    v[1] = _mm256_unpackhi_epi16(first[0], second[0]);
    v[2] = _mm256_unpacklo_epi16(first[1], second[1]);
    v[3] = _mm256_unpackhi_epi16(first[1], second[1]);
  }

  /// Bytes of the 16 at `window`, by their indices; 0 for an index of 0x80.
  static Ints pick(const void* window, Ints indices) {
    return _mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(window))), indices);
  }

  // With intrinsics, g++ moves the sums between registers and then runs out of them.

  /// Adds the two products of int16 in each word to its sum.
  TENON_INLINE static void accumulate_halves(Ints& sum, Ints a, Ints b) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(a), "x"(b));
  }

  /// Adds the four products of uint8 and int8 in each word, whose pairs saturate to int16.
  TENON_INLINE static void accumulate_pairs(Ints& sum, Ints levels, Ints weights) {
    Ints pairs;
    asm("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"
        : "+x"(sum), "=&x"(pairs)
        : "x"(levels), "x"(weights), "x"(broadcast(0x10001)));
  }

  /// Keeps the compiler from loading a value again for each use.
  static Ints in_register(Ints value) {
    asm("" : "+x"(value));
    return value;
  }
};

}  // namespace
}  // namespace tenon::cpu::x86

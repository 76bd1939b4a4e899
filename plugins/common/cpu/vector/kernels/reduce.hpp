// Reductions along one axis. Terms are combined in short chunks and then the chunks together, so
// that a long sum loses little to rounding.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// Combines term(i, access) over a row into every lane, starting from `neutral`.
template <auto Combine, typename Term>
HWY_INLINE Floats fold_row(size_t length, Floats neutral, const Term& term) {
  constexpr size_t kStep = 4 * kLanes;
  constexpr size_t kChunk = 64 * kStep;
  const size_t unrolled = length - length % kStep;
  Floats total = neutral;
  size_t i = 0;
  while (i < unrolled) {
    Floats parts[4] = {neutral, neutral, neutral, neutral};
    for (const size_t end = smaller(i + kChunk, unrolled); i < end; i += kStep) {
      HWY_UNROLL(4)
      for (size_t part = 0; part < 4; ++part) {
        parts[part] = Combine(parts[part], term(i + part * kLanes, Whole{}));
      }
    }
    total = Combine(total, Combine(Combine(parts[0], parts[1]), Combine(parts[2], parts[3])));
  }
  for_each_vector(i, length, [&](size_t j, auto lanes) {
    total = Combine(total, lanes.or_else(term(j, lanes), neutral));
  });
  return across_lanes<Combine>(total);
}

/// Combines term(i) for i from `begin` to `end`, lane by lane, starting from `neutral`.
template <auto Combine, typename Term>
HWY_INLINE Floats fold_column(size_t begin, size_t end, Floats neutral, const Term& term) {
  Floats even = neutral;
  Floats odd = neutral;
  size_t i = begin;
  for (; i + 2 <= end; i += 2) {
    even = Combine(even, term(i));
    odd = Combine(odd, term(i + 1));
  }
  if (i < end) {
    even = Combine(even, term(i));
  }
  return Combine(even, odd);
}

template <auto Combine, float Neutral, bool Averages>
HWY_FLATTEN void reduce_contiguous(const AxisPass& given) {
  const AxisPass pass = given;
  for (size_t row = 0; row < pass.outer; ++row) {
    const float* x = static_cast<const float*>(pass.x) + row * pass.length;
    const float total = hn::GetLane(fold_row<Combine>(
        pass.length, splat(Neutral), [x](size_t i, auto lanes) { return lanes.load(x + i); }));
    static_cast<float*>(pass.y)[row] = Averages ? total / static_cast<float>(pass.length) : total;
  }
}

/// Sweeps a few rows at a time across the whole width, which the prefetcher follows. Every
/// `kGroup` rows, the running results move on to y.
template <auto Combine, float Neutral, bool Averages>
HWY_FLATTEN void reduce_strided(const AxisPass& given) {
  constexpr size_t kChunk = 8;
  constexpr size_t kGroup = 64 * kChunk;
  constexpr size_t kStrip = 1024;
  const AxisPass pass = given;
  const Floats neutral = splat(Neutral);
  const Floats count = splat(static_cast<float>(pass.length));
  HWY_ALIGN float running[kStrip];
  for (size_t slab = 0; slab < pass.outer; ++slab) {
    for (size_t strip = 0; strip < pass.width; strip += kStrip) {
      const float* x = static_cast<const float*>(pass.x) + slab * pass.length * pass.inner + strip;
      float* y = static_cast<float*>(pass.y) + slab * pass.inner + strip;
      for (size_t begin = 0; begin < pass.length; begin += kChunk) {
        const size_t end = smaller(begin + kChunk, pass.length);
        for_each_vector(0, smaller(kStrip, pass.width - strip), [&](size_t i, auto lanes) {
          Floats value = fold_column<Combine>(begin, end, neutral, [&](size_t row) {
            return lanes.load(x + row * pass.inner + i);
          });
          if (begin % kGroup != 0) {
            value = Combine(value, hn::Load(kFloats, running + i));
          }
          if (end % kGroup != 0 && end != pass.length) {
            hn::Store(value, kFloats, running + i);
            return;
          }
          if (begin >= kGroup) {
            value = Combine(value, lanes.load(y + i));
          }
          lanes.store(Averages && end == pass.length ? value / count : value, y + i);
        });
      }
    }
  }
}

template <auto Combine, float Neutral, bool Averages = false>
inline constexpr AxisKernels kReduction{reduce_contiguous<Combine, Neutral, Averages>,
                                        reduce_strided<Combine, Neutral, Averages>};

}  // namespace tenon::cpu::vector::TENON_ISA

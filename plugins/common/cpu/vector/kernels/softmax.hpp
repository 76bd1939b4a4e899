// Softmax and LogSoftmax. The maximum may miss a NaN, which then spoils the sum and all results.
#pragma once

#include "elementwise.hpp"
#include "reduce.hpp"
#include "transpose.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// The last pass: what the first two left, given the sum of the powers.
template <bool Logarithmic>
struct Normalizer {
  static HWY_INLINE Floats prepare(Floats total) {
    return Logarithmic ? logarithm(total) : reciprocal(total);
  }

  static HWY_INLINE Floats apply(Floats value, Floats prepared) {
    return Logarithmic ? value - prepared : value * prepared;
  }
};

/// The row's remainder stays in a register, since a load after a masked store stalls. The row
/// `next` is fetched while the exponentials keep the core busy.
template <bool Logarithmic>
HWY_INLINE void softmax_row(const float* x, const float* next, float* y, size_t length) {
  using Last = Normalizer<Logarithmic>;
  const size_t whole = length - length % kLanes;
  const Partial rest{length - whole};
  const Floats peak = fold_row<at_least>(length, splat(-kInfinity),
                                         [&](size_t i, auto lanes) { return lanes.load(x + i); });
  Floats remainder = splat(0);
  Floats total = splat(0);
  if (rest.count != 0) {
    const Floats shifted = rest.load(x + whole) - peak;
    total = rest.or_else(decay(shifted), splat(0));
    remainder = Logarithmic ? shifted : total;
  }
  constexpr size_t kChunk = 32 * kLanes;
  for (size_t begin = 0; begin < whole; begin += kChunk) {
    Floats chunk_total = splat(0);
    fill_row(y + begin, smaller(kChunk, whole - begin), [&](size_t i, auto lanes) {
      __builtin_prefetch(next + begin + i);
      const Floats shifted = lanes.load(x + begin + i) - peak;
      const Floats power = decay(shifted);
      chunk_total += power;
      return Logarithmic ? shifted : power;
    });
    total += chunk_total;
  }
  const Floats prepared = Last::prepare(across_lanes<add>(total));
  fill_row(y, whole,
           [&](size_t i, auto lanes) { return Last::apply(lanes.load(y + i), prepared); });
  if (rest.count != 0) {
    rest.store(Last::apply(remainder, prepared), y + whole);
  }
}

inline constexpr size_t kSoftmaxStrip = 128;

/// Along the rows of at most kSoftmaxStrip columns.
template <bool Logarithmic>
HWY_NOINLINE HWY_FLATTEN void softmax_strip(const float* x, float* y, size_t length, size_t stride,
                                            size_t width) {
  using Last = Normalizer<Logarithmic>;
  constexpr size_t kChunk = 64;
  constexpr size_t kVectors = kSoftmaxStrip / kLanes;
  Floats peaks[kVectors];
  Floats totals[kVectors];
  Floats chunk_totals[kVectors];
  const auto sweep = [&](size_t begin, size_t end, const auto& body) {
    for (size_t row = begin; row < end; ++row) {
      for_each_vector(0, width,
                      [&](size_t i, auto lanes) { body(row * stride + i, i / kLanes, lanes); });
    }
  };
  sweep(0, 1, [&](size_t at, size_t v, auto lanes) {
    peaks[v] = lanes.load(x + at);
    totals[v] = splat(0);
    chunk_totals[v] = splat(0);
  });
  sweep(1, length, [&](size_t at, size_t v, auto lanes) {
    peaks[v] = at_least(peaks[v], lanes.load(x + at));
  });
  const size_t vectors = (width + kLanes - 1) / kLanes;
  for (size_t begin = 0; begin < length; begin += kChunk) {
    sweep(begin, smaller(begin + kChunk, length), [&](size_t at, size_t v, auto lanes) {
      const Floats shifted = lanes.load(x + at) - peaks[v];
      const Floats power = decay(shifted);
      lanes.store(Logarithmic ? shifted : power, y + at);
      chunk_totals[v] += power;
    });
    for (size_t v = 0; v < vectors; ++v) {
      totals[v] += chunk_totals[v];
      chunk_totals[v] = splat(0);
    }
  }
  for (size_t v = 0; v < vectors; ++v) {
    totals[v] = Last::prepare(totals[v]);
  }
  sweep(0, length, [&](size_t at, size_t v, auto lanes) {
    lanes.store(Last::apply(lanes.load(y + at), totals[v]), y + at);
  });
}

/// Rows shorter than this are transposed, so that each has a lane to itself.
inline constexpr size_t kShortSoftmax = 3 * kLanes;

template <bool Logarithmic>
HWY_INLINE void softmax_short_rows(const float* x, float* y, size_t rows, size_t length) {
  HWY_ALIGN float columns[kShortSoftmax * kSoftmaxStrip];
  const auto row_stride = static_cast<ptrdiff_t>(length);
  for (size_t begin = 0; begin < rows; begin += kSoftmaxStrip) {
    const size_t count = smaller(kSoftmaxStrip, rows - begin);
    transpose_floats({x + begin * length, columns, length, count, row_stride, kSoftmaxStrip});
    softmax_strip<Logarithmic>(columns, columns, length, kSoftmaxStrip, count);
    transpose_floats({columns, y + begin * length, count, length, kSoftmaxStrip, row_stride});
  }
}

template <bool Logarithmic>
HWY_FLATTEN void softmax_contiguous(const AxisPass& given) {
  const AxisPass pass = given;
  const auto* x = static_cast<const float*>(pass.x);
  auto* y = static_cast<float*>(pass.y);
  if (pass.length < kShortSoftmax) {
    softmax_short_rows<Logarithmic>(x, y, pass.outer, pass.length);
    return;
  }
  for (size_t row = 0; row < pass.outer; ++row) {
    const float* next = x + smaller(row + 1, pass.outer - 1) * pass.length;
    softmax_row<Logarithmic>(x + row * pass.length, next, y + row * pass.length, pass.length);
  }
}

template <bool Logarithmic>
void softmax_strided(const AxisPass& pass) {
  for (size_t slab = 0; slab < pass.outer; ++slab) {
    for (size_t strip = 0; strip < pass.width; strip += kSoftmaxStrip) {
      const size_t offset = slab * pass.length * pass.inner + strip;
      softmax_strip<Logarithmic>(static_cast<const float*>(pass.x) + offset,
                                 static_cast<float*>(pass.y) + offset, pass.length, pass.inner,
                                 smaller(kSoftmaxStrip, pass.width - strip));
    }
  }
}

template <bool Logarithmic>
inline constexpr AxisKernels kSoftmax{softmax_contiguous<Logarithmic>,
                                      softmax_strided<Logarithmic>};

}  // namespace tenon::cpu::vector::TENON_ISA

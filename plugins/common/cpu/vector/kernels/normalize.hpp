// Softmax, LogSoftmax, LayerNorm and RmsNorm.
#pragma once

#include "elementwise.hpp"
#include "reduce.hpp"

namespace tenon::cpu::vector::TENON_ISA {

// The maximum may miss a NaN, which then spoils the sum, and so every result.
template <bool Logarithmic>
HWY_FLATTEN void softmax_contiguous(const AxisPass& given) {
  const AxisPass pass = given;
  for (size_t row = 0; row < pass.outer; ++row) {
    const float* x = static_cast<const float*>(pass.x) + row * pass.length;
    float* y = static_cast<float*>(pass.y) + row * pass.length;
    const Floats peak = fold_row<at_least>(pass.length, splat(-kInfinity),
                                           [&](size_t i, auto lanes) { return lanes.load(x + i); });
    if constexpr (Logarithmic) {
      const Floats shift =
          logarithm(fold_row<add>(pass.length, splat(0), [&](size_t i, auto lanes) {
            return decay(lanes.load(x + i) - peak);
          }));
      fill_row(y, pass.length,
               [&](size_t i, auto lanes) { return lanes.load(x + i) - peak - shift; });
    } else {
      fill_row(y, pass.length,
               [&](size_t i, auto lanes) { return decay(lanes.load(x + i) - peak); });
      const Floats scale = reciprocal(fold_row<add>(
          pass.length, splat(0), [&](size_t i, auto lanes) { return lanes.load(y + i); }));
      fill_row(y, pass.length, [&](size_t i, auto lanes) { return lanes.load(y + i) * scale; });
    }
  }
}

template <bool Logarithmic, typename Access>
HWY_INLINE void softmax_columns(const float* x, float* y, size_t length, size_t stride,
                                Access lanes) {
  constexpr size_t kChunk = 256;
  const Floats peak = fold_column<at_least>(0, length, splat(-kInfinity),
                                            [&](size_t i) { return lanes.load(x + i * stride); });
  Floats total = splat(0);
  for (size_t begin = 0; begin < length; begin += kChunk) {
    total += fold_column<add>(begin, smaller(begin + kChunk, length), splat(0), [&](size_t i) {
      const Floats shifted = lanes.load(x + i * stride) - peak;
      const Floats power = decay(shifted);
      lanes.store(Logarithmic ? shifted : power, y + i * stride);
      return power;
    });
  }
  const Floats correction = Logarithmic ? logarithm(total) : reciprocal(total);
  for (size_t i = 0; i < length; ++i) {
    const Floats value = lanes.load(y + i * stride);
    lanes.store(Logarithmic ? value - correction : value * correction, y + i * stride);
  }
}

template <bool Logarithmic>
HWY_FLATTEN void softmax_strided(const AxisPass& given) {
  const AxisPass pass = given;
  for (size_t slab = 0; slab < pass.outer; ++slab) {
    const float* x = static_cast<const float*>(pass.x) + slab * pass.length * pass.inner;
    float* y = static_cast<float*>(pass.y) + slab * pass.length * pass.inner;
    for_each_vector(0, pass.width, [&](size_t i, auto lanes) {
      softmax_columns<Logarithmic>(x + i, y + i, pass.length, pass.inner, lanes);
    });
  }
}

template <bool Logarithmic>
inline constexpr AxisKernels kSoftmax{softmax_contiguous<Logarithmic>,
                                      softmax_strided<Logarithmic>};

/// The variance is taken in a pass of its own, so that a large mean does not cancel it.
template <bool Centers>
HWY_FLATTEN void normalize(const NormalizePass& given) {
  const NormalizePass pass = given;
  const Floats count = splat(static_cast<float>(pass.length));
  for (size_t row = 0; row < pass.rows; ++row) {
    const float* x = pass.x + row * pass.length;
    Floats mean = splat(0);
    if constexpr (Centers) {
      const auto load = [&](size_t i, auto lanes) { return lanes.load(x + i); };
      mean = fold_row<add>(pass.length, splat(0), load) / count;
    }
    const Floats squares = fold_row<add>(pass.length, splat(0), [&](size_t i, auto lanes) {
      return square(lanes.load(x + i) - mean);
    });
    const Floats factor = reciprocal(hn::Sqrt(squares / count + splat(pass.epsilon)));
    fill_row(pass.y + row * pass.length, pass.length, [&](size_t i, auto lanes) {
      const Floats scale = pass.scale != nullptr ? lanes.load(pass.scale + i) : splat(1);
      const Floats bias = pass.bias != nullptr ? lanes.load(pass.bias + i) : splat(0);
      return hn::MulAdd((lanes.load(x + i) - mean) * factor, scale, bias);
    });
  }
}

}  // namespace tenon::cpu::vector::TENON_ISA

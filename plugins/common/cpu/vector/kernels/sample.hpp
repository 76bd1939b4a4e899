// Kernels whose results each combine a few input pixels: pooling and interpolation.
#pragma once

#include "elementwise.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// Pools `Vectors` vectors of one pixel's channels. x points at its first tap.
template <bool Averages, size_t Vectors, typename Access>
HWY_INLINE void pool_channels(const PoolPass& pass, const Window& column, const float* x, float* y,
                              Floats start, Floats scale, Access lanes) {
  Floats results[Vectors];
  for (Floats& result : results) {
    result = start;
  }
  for (size_t d = 0; d < pass.depth.taps; ++d) {
    for (size_t h = 0; h < pass.height.taps; ++h) {
      const float* row = x + d * pass.depth_step + h * pass.height_step;
      for (size_t w = 0; w < column.taps; ++w) {
        HWY_UNROLL(8)
        for (size_t v = 0; v < Vectors; ++v) {
          const Floats tap = lanes.load(row + w * pass.column_step + v * kLanes);
          results[v] = Averages ? results[v] + tap : hn::Max(results[v], tap);
        }
      }
    }
  }
  HWY_UNROLL(8)
  for (size_t v = 0; v < Vectors; ++v) {
    lanes.store(Averages ? results[v] * scale : results[v], y + v * kLanes);
  }
}

template <bool Averages>
HWY_FLATTEN void pool(const PoolPass& given) {
  const PoolPass pass = given;
  const bool row_has_taps = pass.depth.taps != 0 && pass.height.taps != 0;
  const float row_divisor =
      static_cast<float>(pass.depth.divisor) * static_cast<float>(pass.height.divisor);
  for (size_t pixel = 0; pixel < pass.column_count; ++pixel) {
    const Window column = pass.columns[pixel];
    const bool has_taps = row_has_taps && column.taps != 0;
    const float lowest = has_taps ? -kInfinity : -__FLT_MAX__;
    const Floats start = splat(Averages ? 0 : lowest);
    const Floats scale =
        splat(has_taps ? 1 / (row_divisor * static_cast<float>(column.divisor)) : 0);
    const float* x =
        static_cast<const float*>(pass.x) + pass.depth.offset + pass.height.offset + column.offset;
    float* y = static_cast<float*>(pass.y) + pixel * pass.channels;
    size_t c = 0;
    for (; c + 8 * kLanes <= pass.channels; c += 8 * kLanes) {
      pool_channels<Averages, 8>(pass, column, x + c, y + c, start, scale, Whole{});
    }
    if (c + 4 * kLanes <= pass.channels) {
      pool_channels<Averages, 4>(pass, column, x + c, y + c, start, scale, Whole{});
      c += 4 * kLanes;
    }
    if (c + 2 * kLanes <= pass.channels) {
      pool_channels<Averages, 2>(pass, column, x + c, y + c, start, scale, Whole{});
      c += 2 * kLanes;
    }
    for_each_vector(c, pass.channels, [&](size_t i, auto lanes) {
      pool_channels<Averages, 1>(pass, column, x + i, y + i, start, scale, lanes);
    });
  }
}

template <size_t Taps>
HWY_INLINE void blend_taps(const BlendPass pass) {
  const auto* x = static_cast<const float*>(pass.x);
  for (size_t i = 0; i < pass.count; ++i) {
    const size_t* offsets = pass.offsets + i * Taps;
    const float* weights = pass.weights + i * Taps;
    float* y = static_cast<float*>(pass.y) + i * pass.inner;
    if (pass.inner < 4) {
      for (size_t j = 0; j < pass.inner; ++j) {
        float sum = weights[0] * x[offsets[0] + j];
        for (size_t t = 1; t < Taps; ++t) {
          sum = __builtin_fmaf(weights[t], x[offsets[t] + j], sum);
        }
        y[j] = sum;
      }
      continue;
    }
    const float* sources[Taps];
    Floats factors[Taps];
    for (size_t t = 0; t < Taps; ++t) {
      sources[t] = x + offsets[t];
      factors[t] = splat(weights[t]);
    }
    fill_row(y, pass.inner, [&](size_t j, auto lanes) {
      Floats sum = factors[0] * lanes.load(sources[0] + j);
      for (size_t t = 1; t < Taps; ++t) {
        sum = hn::MulAdd(factors[t], lanes.load(sources[t] + j), sum);
      }
      return sum;
    });
  }
}

HWY_FLATTEN inline void blend(const BlendPass& pass) {
  if (pass.taps == 2) {
    blend_taps<2>(pass);
  } else {
    blend_taps<4>(pass);
  }
}

}  // namespace tenon::cpu::vector::TENON_ISA

// Depthwise microkernels.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::x86 {

/// Slides along a row for one vector of channels. Each pixel is loaded once and added to all the
/// windows that hold it, whose sums wait in registers.
template <typename Isa, size_t Height, size_t Width, size_t Stride, typename Lanes>
[[gnu::always_inline]] inline void slide_vector(const SlidingCall& call, size_t channel,
                                                Lanes lanes) {
  using Vector = typename Isa::Vector;
  constexpr size_t kOpen = (Width + Stride - 1) / Stride;
  const Finisher<Isa> finisher(call.finish);
  const Vector bias = load_bias<Isa>(call.finish, channel, lanes);
  const size_t width = call.width;
  const size_t x_stride = call.x_stride;
  const size_t y_stride = call.y_stride;
  float* const y = call.y;

  const float* rows[Height];
  Vector weights[Height][Width];
#pragma GCC unroll 8
  for (size_t r = 0; r < Height; ++r) {
    rows[r] = call.rows[r] + channel;
#pragma GCC unroll 8
    for (size_t t = 0; t < Width; ++t) {
      weights[r][t] = Isa::load(call.weights + channel * call.taps + (r * Width + t) * Isa::kLanes);
    }
  }
  Vector sums[kOpen] = {};                        // The newest window first.
  auto column = static_cast<size_t>(call.first);  // Wraps around where it is negative.
  size_t offset = channel;
  const auto end = static_cast<ptrdiff_t>(call.pixels);
  for (ptrdiff_t pixel = 1 - static_cast<ptrdiff_t>(kOpen); pixel < end; ++pixel) {
#pragma GCC unroll 8
    for (size_t age = kOpen - 1; age > 0; --age) {
      sums[age] = sums[age - 1];
    }
    sums[0] = bias;
#pragma GCC unroll 2
    for (size_t phase = 0; phase < Stride; ++phase, ++column) {
      if (column >= width) [[unlikely]] {
        continue;
      }
#pragma GCC unroll 8
      for (size_t r = 0; r < Height; ++r) {
        const Vector value = Isa::in_register(lanes.load(rows[r] + column * x_stride));
#pragma GCC unroll 8
        for (size_t t = phase; t < Width; t += Stride) {
          sums[t / Stride] = Isa::multiply_add(value, weights[r][t], sums[t / Stride]);
        }
      }
    }
    if (pixel >= 0) [[likely]] {
      finisher.store(y, offset, sums[kOpen - 1], lanes);
      offset += y_stride;
    }
  }
}

template <typename Isa, size_t Height, size_t Width, size_t Stride>
void slide(const SlidingCall& call) {
  if constexpr (Height > 1) {
    if (call.height < Height) {
      slide<Isa, Height - 1, Width, Stride>(call);
      return;
    }
  }
  for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) {
    slide_vector<Isa, Height, Width, Stride>(call, channel, lanes);
  });
}

template <typename Isa, size_t Width, size_t Stride>
constexpr SlidingKernel sliding_kernel(const char* name) {
  static_assert(Width <= kMaxSlidingHeight);
  return {name, Width, Stride, slide<Isa, Width, Width, Stride>};
}

template <typename Isa, size_t Pixels>
void depthwise_pixels(const DepthwiseCall& call, size_t first) {
  using Vector = typename Isa::Vector;
  const Finisher<Isa> finisher(call.finish);
  for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) {
    const float* weights = call.weights + channel * call.taps;
    Vector sums[Pixels];
#pragma GCC unroll 8
    for (Vector& sum : sums) {
      sum = load_bias<Isa>(call.finish, channel, lanes);
    }
    for (size_t i = 0; i < call.inside_count; ++i) {
      const Vector weight = Isa::load(weights + call.inside[i].index * Isa::kLanes);
      const float* x = call.inside[i].x + first * call.x_stride + channel;
#pragma GCC unroll 8
      for (size_t p = 0; p < Pixels; ++p) {
        sums[p] = Isa::multiply_add(lanes.load(x + p * call.x_stride), weight, sums[p]);
      }
    }
#pragma GCC unroll 8
    for (size_t p = 0; p < Pixels; ++p) {
      finisher.store(call.y, (first + p) * call.y_stride + channel, sums[p], lanes);
    }
  });
}

template <typename Isa>
void depthwise(const DepthwiseCall& call) {
  size_t pixel = 0;
  for (; pixel + 8 <= call.pixels; pixel += 8) {
    depthwise_pixels<Isa, 8>(call, pixel);
  }
  for (; pixel + 3 <= call.pixels; pixel += 3) {
    depthwise_pixels<Isa, 3>(call, pixel);
  }
  for (; pixel < call.pixels; ++pixel) {
    depthwise_pixels<Isa, 1>(call, pixel);
  }
}

}  // namespace tenon::cpu::x86

// Winograd's transforms for 3x3 filters (Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks"). A scheme gives the one-dimensional transforms, which are applied to both axes.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu {

/// F(2, 3), at the points 0, 1, -1 and infinity.
template <typename Isa>
struct TwoOutputs {
  using Vector = typename Isa::Vector;
  static constexpr size_t kOutputs = 2;
  static constexpr float kFilter[4][3] = {{1, 0, 0}, {.5F, .5F, .5F}, {.5F, -.5F, .5F}, {0, 0, 1}};

  TENON_INLINE static void input(const Vector* d, Vector* v) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  TENON_INLINE static void output(const Vector* m, Vector* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// F(4, 3), at the points 0, +-A, +-B and infinity. Points on both sides of 1 keep the transforms'
/// entries close in size, and so round less than the customary 1 and 2.
template <typename Isa>
struct FourOutputs {
  using Vector = typename Isa::Vector;
  static constexpr size_t kOutputs = 4;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;
  static constexpr float kAtA = 2 * kA2 * (kA2 - kB2);
  static constexpr float kAtB = 2 * kB2 * (kB2 - kA2);
  static constexpr float kFilter[6][3] = {{1 / (kA2 * kB2), 0, 0},
                                          {1 / kAtA, kA / kAtA, kA2 / kAtA},
                                          {1 / kAtA, -kA / kAtA, kA2 / kAtA},
                                          {1 / kAtB, kB / kAtB, kB2 / kAtB},
                                          {1 / kAtB, -kB / kAtB, kB2 / kAtB},
                                          {0, 0, 1}};

  /// base + factor * value
  TENON_INLINE static Vector plus(Vector base, float factor, Vector value) {
    return Isa::multiply_add(Isa::broadcast(factor), value, base);
  }

  TENON_INLINE static void input(const Vector* d, Vector* v) {
    const Vector even_a = plus(d[4], -kB2, d[2]);
    const Vector odd_a = plus(d[3], -kB2, d[1]);
    const Vector even_b = plus(d[4], -kA2, d[2]);
    const Vector odd_b = plus(d[3], -kA2, d[1]);
    v[0] = plus(even_a, -kA2, plus(d[2], -kB2, d[0]));
    v[1] = plus(even_a, kA, odd_a);
    v[2] = plus(even_a, -kA, odd_a);
    v[3] = plus(even_b, kB, odd_b);
    v[4] = plus(even_b, -kB, odd_b);
    v[5] = plus(plus(d[5], -kB2, d[3]), -kA2, odd_a);
  }

  TENON_INLINE static void output(const Vector* m, Vector* y) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = (m[1] - m[2]) * Isa::broadcast(kA);
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = (m[3] - m[4]) * Isa::broadcast(kB);
    y[0] = m[0] + even_a + even_b;
    y[1] = odd_a + odd_b;
    y[2] = plus(even_a * Isa::broadcast(kA2), kB2, even_b);
    y[3] = plus(plus(m[5], kA2, odd_a), kB2, odd_b);
  }
};

template <typename Isa, typename Scheme>
void winograd_input(const WinogradInputCall<ElementOf<Isa>>& call) {
  using Vector = typename Isa::Vector;
  constexpr size_t kPoints = Scheme::kOutputs + 2;
  const ElementOf<Isa>* const* pixels = call.pixels;
  const size_t stride = call.point_stride;
  for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) {
    Vector columns[kPoints][kPoints];
    Vector line[kPoints];
#pragma GCC unroll 8
    for (size_t x = 0; x < kPoints; ++x) {
#pragma GCC unroll 8
      for (size_t y = 0; y < kPoints; ++y) {
        line[y] = lanes.load(pixels[y * kPoints + x] + channel);
      }
      Scheme::input(line, columns[x]);
    }
    ElementOf<Isa>* target = call.transformed + channel;
#pragma GCC unroll 8
    for (size_t y = 0; y < kPoints; ++y) {
#pragma GCC unroll 8
      for (size_t x = 0; x < kPoints; ++x) {
        line[x] = columns[x][y];
      }
      Vector points[kPoints];
      Scheme::input(line, points);
#pragma GCC unroll 8
      for (const Vector point : points) {
        lanes.store(target, point);
        target += stride;
      }
    }
  });
}

template <typename Isa, typename Scheme>
void winograd_output(const WinogradOutputCall<ElementOf<Isa>>& given) {
  using Vector = typename Isa::Vector;
  constexpr size_t kOutputs = Scheme::kOutputs;
  constexpr size_t kPoints = kOutputs + 2;
  const WinogradOutputCall<ElementOf<Isa>> call = given;
  const Finisher<Isa> finisher(call.finish);
  for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) {
    const Vector bias = load_bias<Isa>(call.finish, channel, lanes);
    const ElementOf<Isa>* source = call.products + channel;
    Vector rows[kPoints][kOutputs];
    Vector line[kPoints];
#pragma GCC unroll 8
    for (auto& row : rows) {
#pragma GCC unroll 8
      for (Vector& product : line) {
        product = lanes.load(source);
        source += call.point_stride;
      }
      Scheme::output(line, row);
    }
#pragma GCC unroll 8
    for (size_t x = 0; x < kOutputs; ++x) {
#pragma GCC unroll 8
      for (size_t y = 0; y < kPoints; ++y) {
        line[y] = rows[y][x];
      }
      Vector column[kOutputs];
      Scheme::output(line, column);
#pragma GCC unroll 8
      for (size_t y = 0; y < kOutputs; ++y) {
        if (x < call.width && y < call.height) [[likely]] {
          const size_t offset = y * call.row_stride + x * call.pixel_stride + channel;
          finisher.store(call.y, offset, column[y] + bias, lanes);
        }
      }
    }
  });
}

template <typename Isa, template <typename> typename SchemeFor>
constexpr WinogradKernel<ElementOf<Isa>> winograd_kernel(const char* name) {
  using Scheme = SchemeFor<Isa>;
  WinogradKernel<ElementOf<Isa>> kernel{
      name, Scheme::kOutputs, {}, winograd_input<Isa, Scheme>, winograd_output<Isa, Scheme>};
  for (size_t point = 0; point < Scheme::kOutputs + 2; ++point) {
    for (size_t tap = 0; tap < 3; ++tap) {
      kernel.filter_transform[point][tap] = Scheme::kFilter[point][tap];
    }
  }
  return kernel;
}

}  // namespace tenon::cpu

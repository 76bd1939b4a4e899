// Winograd's transforms in integers. Unsigned lanes wrap, which gives the bits of the signed
// result.
#pragma once

#include "finish.hpp"

namespace tenon::cpu {

/// F(2, 3) at the points 0, 1, -1 and infinity, with G doubled.
struct TwoIntegers {
  static constexpr size_t kOutputs = 2;
  static constexpr int32_t kFilter[4][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
  /// The sums come out 2^kShift times too large, and times the number whose inverse modulo 2^32 is
  /// kInverse.
  static constexpr int kShift = 2;
  static constexpr uint32_t kInverse = 1;

  template <typename Isa, typename V>
  TENON_INLINE static void input(const V (&d)[4], V (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  template <typename Isa, typename V>
  TENON_INLINE static void output(const V (&m)[4], V (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// F(4, 3) at 0, 1, -1, 2, -2 and infinity, with 24 G. The last row would overflow int16, so a
/// factor of 4 waits for the output transform. Transformed levels stay below 100 * 255.
struct FourIntegers {
  static constexpr size_t kOutputs = 4;
  static constexpr int32_t kFilter[6][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                            {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
  static constexpr int kShift = 6;
  static constexpr uint32_t kInverse = 0x38E38E39;
  static_assert(kInverse * 9 == 1);

  template <typename Isa, typename V>
  TENON_INLINE static void input(const V (&d)[6], V (&v)[6]) {
    const V near_even = d[4] - (d[2] << 2);
    const V near_odd = d[3] - (d[1] << 2);
    const V far_even = d[4] - d[2];
    const V rise = d[3] - d[1];
    v[0] = ((d[0] - d[2]) << 2) + far_even;
    v[1] = near_even + near_odd;
    v[2] = near_even - near_odd;
    v[3] = far_even + (rise + rise);
    v[4] = far_even - (rise + rise);
    v[5] = (d[5] - d[3]) - (rise << 2);
  }

  template <typename Isa, typename V>
  TENON_INLINE static void output(const V (&m)[6], V (&y)[4]) {
    const V near_even = m[1] + m[2];
    const V near_odd = m[1] - m[2];
    const V far_even = m[3] + m[4];
    const V far_odd = (m[3] - m[4]) << 1;
    y[0] = m[0] + near_even + far_even;
    y[1] = near_odd + far_odd;
    y[2] = near_even + (far_even << 2);
    y[3] = near_odd + ((far_odd + m[5]) << 2);
  }
};

template <typename Isa, typename Form, typename Load>
TENON_INLINE inline void transform_levels(int16_t* target, size_t stride, const Load& load) {
  using Halves = typename Isa::Halves;
  constexpr size_t kPoints = Form::kOutputs + 2;
  Halves rows[kPoints][kPoints];
#pragma GCC unroll 6
  for (size_t y = 0; y < kPoints; ++y) {
    Halves pixels[kPoints];
#pragma GCC unroll 6
    for (size_t x = 0; x < kPoints; ++x) {
      pixels[x] = Halves(load(y * kPoints + x));
    }
    Form::template input<Isa>(pixels, rows[y]);
  }
#pragma GCC unroll 6
  for (size_t x = 0; x < kPoints; ++x, target = unforeseen<Isa>(target + stride)) {
    Halves column[kPoints];
    Halves points[kPoints];
#pragma GCC unroll 6
    for (size_t y = 0; y < kPoints; ++y) {
      column[y] = rows[y][x];
    }
    Form::template input<Isa>(column, points);
#pragma GCC unroll 6
    for (size_t y = 0; y < kPoints; ++y) {
      Isa::store(target + y * kPoints * stride, typename Isa::Ints(points[y]));
    }
  }
}

template <typename Isa, typename Form>
void transform_input_levels(const int8::WinogradInputCall& given) {
  constexpr size_t kCount = Isa::kGroup / 2;
  const int8::WinogradInputCall call = given;
  size_t c = 0;
  for (; c + kCount <= call.channels; c += kCount) {
    transform_levels<Isa, Form>(
        call.transformed + c, call.point_stride,
        [&](size_t pixel) TENON_INLINE { return Isa::load_as_halves(call.pixels[pixel] + c); });
  }
  if (c < call.channels) {
    transform_levels<Isa, Form>(call.transformed + c, call.point_stride, [&](size_t pixel) {
      alignas(Isa::kGroup) uint8_t copy[Isa::kGroup];
      Isa::store(copy, Isa::load_first(call.pixels[pixel] + c, call.channels - c));
      return Isa::load_as_halves(copy);
    });
  }
}

template <typename Isa, typename Form>
void transform_output_sums(const int8::WinogradOutputCall& given) {
  using Words = typename Isa::Words;
  using Signed = decltype(Words{} < Words{});
  constexpr size_t kOutputs = Form::kOutputs;
  constexpr size_t kPoints = kOutputs + 2;
  const int8::WinogradOutputCall call = given;
  for (size_t lane = 0; lane < Isa::kGroup; lane += Isa::kLanes) {
    Words rows[kPoints][kOutputs];
    const int32_t* product = call.products + lane;
#pragma GCC unroll 6
    for (auto& row : rows) {
      Words points[kPoints];
#pragma GCC unroll 6
      for (Words& point : points) {
        point = load_words<Isa>(product);
        product = unforeseen<Isa>(product + call.point_stride);
      }
      Form::template output<Isa>(points, row);
    }
#pragma GCC unroll 4
    for (size_t x = 0; x < kOutputs; ++x) {
      Words column[kPoints];
      Words pixels[kOutputs];
#pragma GCC unroll 6
      for (size_t y = 0; y < kPoints; ++y) {
        column[y] = rows[y][x];
      }
      Form::template output<Isa>(column, pixels);
#pragma GCC unroll 4
      for (size_t y = 0; y < kOutputs; ++y) {
        const Signed sum = Signed(pixels[y] * Form::kInverse) >> Form::kShift;
        Isa::store(call.sums + y * call.row_stride + x * Isa::kGroup + lane,
                   typename Isa::Ints(sum));
      }
    }
  }
}

template <typename Isa, typename Form>
constexpr int8::Winograd integer_winograd(const char* name) {
  int8::Winograd kernel{name,
                        Form::kOutputs,
                        {},
                        int64_t{1} << (31 - Form::kShift),
                        transform_input_levels<Isa, Form>,
                        transform_output_sums<Isa, Form>};
  for (size_t i = 0; i < (Form::kOutputs + 2) * 3; ++i) {
    kernel.filter_transform[i / 3][i % 3] = Form::kFilter[i / 3][i % 3];
  }
  return kernel;
}

}  // namespace tenon::cpu

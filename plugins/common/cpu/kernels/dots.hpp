// The product with one column, for which the GEMM kernel would use one lane of each vector.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu {

template <typename Isa, size_t Rows>
void dot_rows(const GemmCall<float>& call, size_t row) {
  using Vector = typename Isa::Vector;
  Vector sums[Rows] = {};
  const size_t runs = call.segments != nullptr ? call.segment_count : 1;
  for (size_t i = 0; i < runs; ++i) {
    const GemmSegment segment = call.segments != nullptr ? call.segments[i] : GemmSegment{};
    const float* a = call.a + row * call.a_stride + segment.a_offset;
    for_each_vector<Isa>(call.depth, [&](size_t k, auto lanes) TENON_INLINE {
      const Vector weights = lanes.load(call.b + segment.b_row + k);
#pragma GCC unroll 8
      for (size_t r = 0; r < Rows; ++r) {
        sums[r] = Isa::multiply_add(lanes.load(a + r * call.a_stride + k), weights, sums[r]);
      }
    });
  }
  const Finish<float> finish = call.finish;
  const float bias = finish.bias != nullptr ? *finish.bias : 0;
#pragma GCC unroll 8
  for (size_t r = 0; r < Rows; ++r) {
    const size_t offset = (row + r) * call.c_stride;
    float sum = Isa::total(sums[r]) + bias;
    sum += finish.addend != nullptr ? finish.addend[offset] : 0;
    if (finish.clamps) {
      sum = sum < finish.min ? finish.min : sum;
      sum = sum > finish.max ? finish.max : sum;
    }
    call.c[offset] = sum;
  }
}

inline constexpr size_t kDotRows = 8;

template <typename Isa>
void dots(const GemmCall<float>& call) {
  size_t row = 0;
  for (; row + kDotRows <= call.rows; row += kDotRows) {
    dot_rows<Isa, kDotRows>(call, row);
  }
  for (; row < call.rows; ++row) {
    dot_rows<Isa, 1>(call, row);
  }
}

template <typename Isa>
constexpr GemmKernel<float> dots_kernel(const char* name) {
  return {name, kDotRows, 1, dots<Isa>, nullptr};
}

}  // namespace tenon::cpu

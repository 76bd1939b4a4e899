// LayerNorm and RmsNorm.
#pragma once

#include "elementwise.hpp"
#include "reduce.hpp"

namespace tenon::cpu::vector::TENON_ISA {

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

// The parts of attention that are no GEMM: a softmax that takes the keys a block at a time, and
// products of one row with a matrix that is not packed.
#pragma once

#include "elementwise.hpp"
#include "reduce.hpp"

namespace tenon::cpu::vector::TENON_ISA {

HWY_FLATTEN inline void select_scores(const SelectScoresPass& given) {
  const SelectScoresPass pass = given;
  const hn::Rebind<uint8_t, decltype(kIntegers)> flags;
  for (size_t row = 0; row < pass.rows; ++row) {
    float* scores = pass.scores + row * pass.stride;
    const uint8_t* keep = pass.keep + row * pass.keep_row_stride;
    size_t i = 0;
    for (; pass.keep_column_stride == 1 && i + kLanes <= pass.columns; i += kLanes) {
      const Integers kept = hn::PromoteTo(kIntegers, hn::LoadU(flags, keep + i));
      const auto is_hidden = hn::RebindMask(kFloats, kept == hn::Zero(kIntegers));
      const Floats scaled = Whole{}.load(scores + i) * splat(pass.scale);
      Whole{}.store(hn::IfThenElse(is_hidden, splat(pass.fill), scaled), scores + i);
    }
    for (; i < pass.columns; ++i) {
      scores[i] = keep[i * pass.keep_column_stride] != 0 ? scores[i] * pass.scale : pass.fill;
    }
  }
}

/// Scales and masks a row, pads it with -infinity to whole vectors, and returns its maximum. That
/// may miss a NaN, which then spoils the total.
HWY_INLINE Floats mask_scores(const WeighPass& pass, size_t row) {
  float* scores = pass.scores + row * pass.stride;
  const float* mask = row_of(pass.mask, row);
  const Floats scale = splat(pass.scale);
  const auto fold = [&](const auto& addend) {
    return fold_row<at_least>(pass.columns, splat(-kInfinity), [&](size_t i, auto lanes) {
      const Floats score = hn::MulAdd(Whole{}.load(scores + i), scale, addend(i, lanes));
      Whole{}.store(lanes.or_else(score, splat(-kInfinity)), scores + i);
      return score;
    });
  };
  if (pass.mask.column_stride == 0) {
    return fold([same = splat(*mask)](size_t, auto) { return same; });
  }
  return fold([&](size_t i, auto lanes) { return lanes.load(mask + i); });
}

HWY_INLINE void weigh_row(const WeighPass& pass, size_t row, Floats block_peak) {
  float* scores = pass.scores + row * pass.stride;
  const size_t padded = (pass.columns + kLanes - 1) / kLanes * kLanes;
  const Floats old_peak = splat(pass.peaks[row]);
  const Floats peak = at_least(block_peak, old_peak);
  // While every score is -infinity every weight is 0, since a later block may have others.
  const Floats shift = hn::IfThenZeroElse(peak == splat(-kInfinity), peak);
  Floats sum = splat(0);
  fill_row(scores, padded, [&](size_t i, auto lanes) {
    const Floats weight = decay(lanes.load(scores + i) - shift);
    sum += weight;
    return weight;
  });
  const float factor = pass.totals[row] == 0 ? 0 : hn::GetLane(decay(old_peak - shift));
  const float total = pass.totals[row] * factor + hn::GetLane(across_lanes<add>(sum));
  pass.peaks[row] = hn::GetLane(peak);
  pass.totals[row] = total;
  pass.factors[row] = factor;
  if (pass.zero_nans && __builtin_isnan(total) != 0) {
    fill_row(scores, padded, [](size_t, auto) { return splat(0); });
    pass.factors[row] = 0;
  }
}

HWY_FLATTEN inline void weigh(const WeighPass& given) {
  const WeighPass pass = given;
  // Finding several maxima first keeps a row's powers from waiting for its own.
  constexpr size_t kGroup = 8;
  for (size_t first = 0; first < pass.rows; first += kGroup) {
    const size_t count = smaller(kGroup, pass.rows - first);
    Floats peaks[kGroup];
    for (size_t i = 0; i < count; ++i) {
      peaks[i] = mask_scores(pass, first + i);
    }
    for (size_t i = 0; i < count; ++i) {
      weigh_row(pass, first + i, peaks[i]);
    }
  }
}

/// Does `Count` columns at a time from `column` on, and returns the first that is left.
template <size_t Count>
HWY_INLINE size_t dot_columns(const RowProductPass& pass, size_t column) {
  for (; column + Count <= pass.columns; column += Count) {
    const float* matrix = pass.matrix + column * pass.stride;
    Floats sums[Count];
    HWY_UNROLL(4)
    for (size_t i = 0; i < Count; ++i) {
      sums[i] = splat(0);
    }
    for_each_vector(0, pass.depth, [&](size_t k, auto lanes) {
      const Floats x = lanes.load(pass.x + k);
      HWY_UNROLL(4)
      for (size_t i = 0; i < Count; ++i) {
        sums[i] = hn::MulAdd(x, lanes.load(matrix + i * pass.stride + k), sums[i]);
      }
    });
    HWY_UNROLL(4)
    for (size_t i = 0; i < Count; ++i) {
      const float sum = hn::GetLane(across_lanes<add>(sums[i]));
      pass.y[column + i] = pass.accumulates ? pass.y[column + i] + sum : sum;
    }
  }
  return column;
}

HWY_FLATTEN inline void multiply_by_columns(const RowProductPass& given) {
  const RowProductPass pass = given;
  dot_columns<1>(pass, dot_columns<4>(pass, 0));
}

template <size_t Vectors, typename Lanes>
HWY_INLINE void combine_rows(const RowProductPass& pass, size_t column, Lanes lanes) {
  Floats sums[Vectors];
  HWY_UNROLL(8)
  for (size_t v = 0; v < Vectors; ++v) {
    sums[v] = splat(0);
  }
  for (size_t k = 0; k < pass.depth; ++k) {
    const Floats x = splat(pass.x[k]);
    const float* row = pass.matrix + k * pass.stride + column;
    HWY_UNROLL(8)
    for (size_t v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(x, lanes.load(row + v * kLanes), sums[v]);
    }
  }
  HWY_UNROLL(8)
  for (size_t v = 0; v < Vectors; ++v) {
    float* y = pass.y + column + v * kLanes;
    lanes.store(pass.accumulates ? lanes.load(y) + sums[v] : sums[v], y);
  }
}

template <size_t Vectors>
HWY_INLINE void combine_rows_from(const RowProductPass& pass, size_t column) {
  for (; column + Vectors * kLanes <= pass.columns; column += Vectors * kLanes) {
    combine_rows<Vectors>(pass, column, Whole{});
  }
  if constexpr (Vectors > 1) {
    combine_rows_from<Vectors / 2>(pass, column);
  } else if (column < pass.columns) {
    combine_rows<1>(pass, column, Partial{pass.columns - column});
  }
}

HWY_FLATTEN inline void multiply_by_rows(const RowProductPass& given) {
  const RowProductPass pass = given;
  combine_rows_from<8>(pass, 0);
}

}  // namespace tenon::cpu::vector::TENON_ISA

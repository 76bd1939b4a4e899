#include "attention_head.hpp"

#include <algorithm>
#include <limits>

namespace tenon::cpu {
namespace {

/// Up to this many queries, packing the keys and values costs more than it saves.
constexpr size_t kMostDirectQueries = 4;

constexpr size_t kBlockKeys = 256;
constexpr size_t kStripRows = 48;  ///< Whole tiles for every GEMM kernel.
constexpr size_t kShortStrip = 12;

bool has_adjacent_elements(MatrixStrides strides) {
  return strides.row == 1 || strides.column == 1;
}

void copy_matrix(const Microkernels<float>& kernels, const float* source, MatrixStrides from,
                 float* target, MatrixStrides to, size_t rows, size_t columns) {
  if (from.column == 1 && to.column == 1) {
    kernels.copy({source, from.row, target, to.row, rows, columns});
  } else if (from.column == 1 && to.row == 1) {
    kernels.transpose({source, from.row, target, to.column, rows, columns});
  } else if (from.row == 1 && to.column == 1) {
    kernels.transpose({source, from.column, target, to.row, columns, rows});
  } else {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        target[row * to.row + column * to.column] = source[row * from.row + column * from.column];
      }
    }
  }
}

}  // namespace

/// The right-hand matrix of a product: a block of the transposed keys, or of the values.
struct HeadKernel::Factor {
  StridedMatrix source;
  Panels<float> panels;
  float* packed;

  void pack() const {
    for (size_t panel = 0; panel * panels.kernel->columns < panels.columns; ++panel) {
      panels.pack(source, {0, panels.depth}, panel, packed);
    }
  }
};

HeadKernel::HeadKernel(const Target& target, const HeadShape& shape)
    : shape_(shape),
      microkernels_(target.microkernels),
      vectors_(target.vectors),
      multiply_elements_(target.vectors->elementwise(vector::Function::Mul)),
      is_direct_(shape.queries <= kMostDirectQueries && has_adjacent_elements(shape.key) &&
                 has_adjacent_elements(shape.value)),
      key_panels_(*microkernels_, shape.depth, shape.keys),
      value_panels_(*microkernels_, shape.keys, shape.width),
      sum_stride_(round_up(shape.width, kLineFloats)) {
  // A block of keys and values is read once for each strip. If it overflows the second cache,
  // taller strips cost less than shorter blocks, each of which rescales the sums.
  const size_t fitting_keys = target.l2_floats / 2 / (shape.depth + shape.width);
  const size_t most_keys =
      is_direct_ ? std::clamp(fitting_keys, kBlockKeys, 4 * kBlockKeys) : kBlockKeys;
  block_keys_ = Split::at_most(shape.keys, key_panels_.kernel->columns, most_keys).largest();
  key_panels_ = key_panels_.resized(shape.depth, block_keys_);
  value_panels_ = value_panels_.resized(block_keys_, shape.width);
  strip_rows_ = block_keys_ <= fitting_keys ? kStripRows : 2 * kStripRows;
  // An odd number of lines spreads the rows over all the sets of a cache.
  score_stride_ = (divide_up(block_keys_, kLineFloats) | 1) * kLineFloats;
  scratch_ = lay_out();
}

std::string HeadKernel::name() const {
  if (is_direct_) {
    return std::string("attention_direct_f32_") + vectors_->instruction_set;
  }
  return std::string("attention_tiled_f32_") + microkernels_->instruction_set;
}

HeadKernel::Scratch HeadKernel::lay_out() const {
  const size_t queries = std::min(shape_.queries, kMostQueries);
  const size_t packed_keys = is_direct_ ? 0 : block_keys_;
  const size_t strip = std::min(queries, strip_rows_ + kShortStrip);
  size_t end = 0;
  const auto take = [&](size_t floats) {
    const size_t begin = end;
    end += round_up(floats, kLineFloats);
    return begin;
  };
  return {.keys = take(key_panels_.resized(shape_.depth, packed_keys).size()),
          .values = take(value_panels_.resized(packed_keys, shape_.width).size()),
          .queries = take(strip * shape_.depth),
          .scores = take(strip * score_stride_),
          .factors = take(strip),
          .sums = take(queries * sum_stride_),
          .peaks = take(queries),
          .totals = take(queries),
          .end = end};
}

void HeadKernel::compute(const Head& head, Range queries, float* scratch) const {
  const Scratch& at = scratch_;
  float* const strip_queries = scratch + at.queries;
  float* const scores = scratch + at.scores;
  float* const factors = scratch + at.factors;
  std::fill_n(scratch + at.peaks, queries.size(), -std::numeric_limits<float>::infinity());
  std::fill_n(scratch + at.totals, queries.size(), 0.0F);

  for (Range span; span.end < shape_.keys;) {
    span = {span.end, std::min(span.end + block_keys_, shape_.keys)};
    Factor keys{{head.key + span.begin * shape_.key.row, shape_.key.column, shape_.key.row},
                key_panels_,
                scratch + at.keys};
    Factor values{
        {head.value + span.begin * shape_.value.row, shape_.value.row, shape_.value.column},
        value_panels_,
        scratch + at.values};
    if (span.size() != block_keys_) {
      keys.panels = key_panels_.resized(shape_.depth, span.size());
      values.panels = value_panels_.resized(span.size(), shape_.width);
    }
    if (!is_direct_) {
      keys.pack();
      values.pack();
    }

    for (Range strip; strip.end < queries.size();) {
      // The last strip takes a short remainder with it.
      const bool is_last = queries.size() - strip.end <= strip_rows_ + kShortStrip;
      strip = {strip.end, is_last ? queries.size() : strip.end + strip_rows_};
      const size_t rows = strip.size();
      const size_t query = queries.begin + strip.begin;
      float* const sums = scratch + at.sums + strip.begin * sum_stride_;
      float* const totals = scratch + at.totals + strip.begin;
      const float* mask = head.mask + query * shape_.mask.row + span.begin * shape_.mask.column;

      // Where they are, the rows of a head tend to fall into few of a cache's sets.
      copy_matrix(*microkernels_, head.query + query * shape_.query.row, shape_.query,
                  strip_queries, {shape_.depth, 1}, rows, shape_.depth);
      multiply(keys, {.a = strip_queries,
                      .a_stride = shape_.depth,
                      .c = scores,
                      .c_stride = score_stride_,
                      .rows = rows});
      if (head.keep != nullptr) {
        vectors_->select_scores(
            {.scores = scores,
             .stride = score_stride_,
             .rows = rows,
             .columns = span.size(),
             .scale = shape_.scale,
             .keep = head.keep + query * shape_.keep.row + span.begin * shape_.keep.column,
             .keep_row_stride = shape_.keep.row,
             .keep_column_stride = shape_.keep.column,
             .fill = head.fill});
      }
      vectors_->weigh({.scores = scores,
                       .stride = score_stride_,
                       .rows = rows,
                       .columns = span.size(),
                       .scale = head.keep != nullptr ? 1 : shape_.scale,
                       .mask = {mask, shape_.mask.row, shape_.mask.column},
                       .zero_nans = shape_.zero_nans,
                       .peaks = scratch + at.peaks + strip.begin,
                       .totals = totals,
                       .factors = factors});
      if (span.begin != 0) {
        scale_rows(sums, factors, rows, sums, sum_stride_);
      }
      multiply(values, {.a = scores,
                        .a_stride = score_stride_,
                        .c = sums,
                        .c_stride = sum_stride_,
                        .rows = rows,
                        .finish = {.addend = span.begin != 0 ? sums : nullptr}});
      if (span.end == shape_.keys) {
        finish(sums, totals, factors, rows, head.result + query * shape_.result.row);
      }
    }
  }
}

/// `call` gives A and the whole of C, which is also the addend if there is one.
void HeadKernel::multiply(const Factor& factor, GemmCall<float> call) const {
  const Panels<float>& panels = factor.panels;
  const bool accumulates = call.finish.addend != nullptr;
  float* const c = call.c;
  if (is_direct_) {
    const StridedMatrix& source = factor.source;
    const bool by_rows = source.column_stride == 1;
    const auto kernel = by_rows ? vectors_->multiply_by_rows : vectors_->multiply_by_columns;
    const size_t stride = by_rows ? source.depth_stride : source.column_stride;
    for (size_t row = 0; row < call.rows; ++row) {
      kernel({call.a + row * call.a_stride, source.data, stride, c + row * call.c_stride,
              panels.depth, panels.columns, accumulates});
    }
    return;
  }
  call.depth = panels.depth;
  for (size_t column = 0; column < panels.columns; column += call.columns) {
    call.b = factor.packed + panels.offset(0, column);
    call.c = c + column;
    call.finish.addend = accumulates ? call.c : nullptr;
    // Scratch has room for the padding, and whole vectors are quicker to store.
    call.columns = panels.width_at(column);
    const size_t next = column + call.columns;
    call.upcoming = call.b + call.depth * call.columns;
    call.upcoming_count = next < panels.columns ? call.depth * panels.width_at(next) : 0;
    panels.kernel->run(call);
  }
}

void HeadKernel::scale_rows(const float* sums, const float* factors, size_t rows, float* y,
                            size_t y_stride) const {
  multiply_elements_({.a = {sums, sum_stride_, 1},
                      .b = {factors, 1, 0},
                      .y = y,
                      .y_stride = y_stride,
                      .rows = rows,
                      .columns = shape_.width});
}

/// Divides the sums by the totals of their weights, into the result.
void HeadKernel::finish(float* sums, const float* totals, float* factors, size_t rows,
                        float* result) const {
  const float undefined = shape_.zero_nans ? 0 : std::numeric_limits<float>::quiet_NaN();
  for (size_t row = 0; row < rows; ++row) {
    factors[row] = totals[row] > 0 ? 1 / totals[row] : undefined;
  }
  if (shape_.result.column == 1) {
    scale_rows(sums, factors, rows, result, shape_.result.row);
  } else {
    scale_rows(sums, factors, rows, sums, sum_stride_);
    copy_matrix(*microkernels_, sums, {sum_stride_, 1}, result, shape_.result, rows, shape_.width);
  }
}

}  // namespace tenon::cpu

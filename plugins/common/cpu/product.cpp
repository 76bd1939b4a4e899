#include "product.hpp"

#include <algorithm>
#include <limits>

namespace tenon::cpu {
namespace {

/// Weights come from main memory, so the panel that is needed next is fetched during this one.
template <typename T>
void foresee(GemmCall<T>& call, const Operands<T>& operands, size_t k, size_t column) {
  const Panels<T>& panels = operands.panels;
  call.upcoming_count = 0;
  if (column < panels.columns && k < panels.depth) {
    call.upcoming = operands.b + panels.offset(k, column);
    call.upcoming_count = std::min(call.depth, panels.depth - k) * panels.width_at(column);
  }
}

}  // namespace

template <typename T>
Product<T>::Product(const Target& target, const ProductShape<T>& shape)
    : panels_(shape.panels), batches_(shape.batches), link_size_(target.l1<T>() / 2) {
  const auto work = static_cast<double>(batches_ * std::max<size_t>(shape.rows, 4));
  threads_ = threads_for(work * panels_.size(), target.threads);
  fit_caches(target, shape);
  if (threads_ > 1) {
    share_out(shape);
    leave_tasks_to_steal(shape);
  }
  const size_t depth = std::max<size_t>(1, depth_.largest());
  copy_stride_ = round_up(depth, kLine<T>);
  a_scratch_size_ = shape.copies_a ? rows_.largest() * copy_stride_ : 0;
  b_scratch_size_ = shape.copies_b ? panels_.resized(depth, columns_.largest()).size() : 0;
}

template <typename T>
void Product<T>::fit_caches(const Target& target, const ProductShape<T>& shape) {
  const GemmKernel<T>& kernel = *panels_.kernel;
  // Each part of the depth costs a pass over the result, and the second cache feeds the kernel
  // nearly as well as the first, so a panel may overflow the first. One row reuses no weight.
  const bool streams = shape.rows == 1 && !shape.copies_b;
  const size_t panel_size = streams ? target.l2<T>() : 2 * target.l1<T>();
  depth_ = Split::at_most(panels_.depth, kLine<T>, panel_size / kernel.columns);
  const size_t depth = std::max<size_t>(1, depth_.largest());
  columns_ = shape.copies_b
                 ? Split::at_most(panels_.columns, kernel.columns, target.l2<T>() / 4 / depth)
                 : Split(panels_.columns, kernel.columns, 1);

  // Where B stays in the second cache, a strip of rows at a time meets all of it, which walks A and
  // the result in address order. Otherwise as many rows as that cache holds meet each panel.
  const bool b_stays = depth * columns_.largest() <= target.l2<T>() / 4;
  strip_rows_ = b_stays ? 16 * kernel.rows : shape.rows;
  size_t most_rows = target.l2<T>() / 2 / depth;
  if (shape.copies_a) {
    // However many threads there are, their copies take about as much room as the result.
    const size_t share = shape.rows * panels_.columns / threads_ / depth;
    most_rows = std::min(most_rows / (b_stays ? 4 : 2), std::max(share, 12 * kernel.rows));
  }
  rows_ = Split::at_most(shape.rows, kernel.rows, most_rows);
}

/// Cuts the blocks further, in the way that leaves the busiest thread the least to do.
template <typename T>
void Product<T>::share_out(const ProductShape<T>& shape) {
  // Bringing an element into a core's cache costs about this many multiply-adds.
  const double a_cost = shape.copies_a ? 12 : 6;
  const double b_cost = 10;
  const GemmKernel<T>& kernel = *panels_.kernel;
  const size_t least_rows = rows_.parts();
  const size_t least_columns = columns_.parts();
  const size_t most_columns = std::min(panels_.count(), least_columns + threads_);
  double best = std::numeric_limits<double>::infinity();
  for (size_t column_parts = least_columns; column_parts <= most_columns; ++column_parts) {
    const Split columns(panels_.columns, kernel.columns, column_parts);
    const size_t others = shape.batches * column_parts;
    const size_t filling = round_up(others * least_rows, threads_) / others;
    for (const size_t row_parts : {least_rows, filling}) {
      const Split rows(shape.rows, kernel.rows, row_parts);
      const auto height = static_cast<double>(rows.largest());
      const auto width = static_cast<double>(columns.largest());
      const double cost = static_cast<double>(divide_up(others * rows.parts(), threads_)) *
                          (height * width + a_cost * height + b_cost * width);
      if (cost < best) {
        best = cost;
        rows_ = rows;
        columns_ = columns;
      }
    }
  }
}

/// Cores differ in speed, by design or because of their neighbours. Halves the blocks while that
/// adds no traffic to speak of, so that a thread which is done early finds something to take over.
template <typename T>
void Product<T>::leave_tasks_to_steal(const ProductShape<T>& shape) {
  constexpr size_t kLeastExtent = 96;
  const GemmKernel<T>& kernel = *panels_.kernel;
  shares_columns_ = panels_.columns > shape.rows;
  while (batches_ * rows_.parts() * columns_.parts() < 6 * threads_) {
    const bool cuts_columns = shares_columns_ && !shape.copies_a && rows_.parts() == 1;
    const bool cuts_rows = strip_rows_ < shape.rows && !shape.copies_b;
    if (cuts_columns && columns_.largest() >= 2 * kLeastExtent) {
      columns_ = Split(panels_.columns, kernel.columns, 2 * columns_.parts());
    } else if (cuts_rows && rows_.largest() >= 2 * kLeastExtent) {
      rows_ = Split(shape.rows, kernel.rows, 2 * rows_.parts());
    } else {
      break;
    }
  }
}

template <typename T>
Block Product<T>::block_of(size_t task) const {
  const size_t per_batch = rows_.parts() * columns_.parts();
  const size_t index = task % per_batch;
  const size_t row_part = shares_columns_ ? index % rows_.parts() : index / columns_.parts();
  const size_t column_part = shares_columns_ ? index / rows_.parts() : index % columns_.parts();
  return {task / per_batch, rows_[row_part], columns_[column_part], {}};
}

template <typename T>
void Product<T>::multiply(const Block& block, const Operands<T>& operands,
                          const Output<T>& output) const {
  for (size_t row = 0; row < block.rows.size();) {
    // The last strip takes a short remainder with it.
    const size_t left = block.rows.size() - row;
    const size_t count = left < strip_rows_ + strip_rows_ / 2 ? left : strip_rows_;
    multiply_rows(block, operands, output, {row, row + count});
    row += count;
  }
}

/// `rows` counts from the block's first.
template <typename T>
void Product<T>::multiply_rows(const Block& block, const Operands<T>& operands,
                               const Output<T>& output, Range rows) const {
  const Panels<T>& panels = operands.panels;
  const size_t width = panels.kernel->columns;
  const bool is_last = block.depth.end == depth_.total();
  const size_t row = operands.first_row + block.rows.begin + rows.begin;
  const size_t first_column = operands.first_column + block.columns.begin;

  GemmCall<T> call{.a = operands.a + rows.begin * operands.a_stride,
                   .a_stride = operands.a_stride,
                   .c_stride = output.stride,
                   .rows = rows.size(),
                   .depth = block.depth.size()};
  size_t linked = 0;
  for (size_t done = 0; done < block.columns.size();) {
    const size_t b_column = operands.b_column + done;
    call.b = operands.b + panels.offset(operands.b_depth, b_column);
    call.c = output.at(row, first_column + done);
    const size_t left = block.columns.size() - done;
    const bool is_wide = call.rows == 1 && left >= kRowPanels * width;
    call.columns = is_wide ? kRowPanels * width : std::min(width, left);
    call.finish = output.finish_at(row, first_column + done);
    if (block.depth.begin != 0) {
      call.finish.bias = nullptr;
      call.finish.addend = call.c;
    }
    call.finish.clamps = call.finish.clamps && is_last;
    done += call.columns;

    if (is_wide) {
      panels.kernel->run_row(call, width * panels.depth);
    } else {
      if (rows.begin == 0) {
        const bool turns = done == block.columns.size() && !is_last;
        foresee(call, operands, turns ? operands.b_depth + call.depth : operands.b_depth,
                turns ? operands.b_column : b_column + width);
      }
      panels.kernel->run(call);
    }

    if (is_last && (done == block.columns.size() || (done - linked) * call.rows >= link_size_)) {
      output.apply_links({row, row + call.rows}, {first_column + linked, first_column + done});
      linked = done;
    }
  }
}

TENON_INSTANTIATE_FOR_ELEMENTS(Product);

}  // namespace tenon::cpu

#include "product.hpp"

#include <algorithm>
#include <limits>

namespace tenon::cpu {

Product::Product(const Target& target, const ProductShape& shape)
    : panels_(shape.panels), batches_(shape.batches), link_floats_(target.l1_floats / 2) {
  const GemmKernel& kernel = *panels_.kernel;
  depth_ = Split::at_most(panels_.depth, kLineFloats, 1024);
  const size_t depth = std::max<size_t>(1, depth_.largest());
  const size_t a_floats = target.l2_floats * (shape.copies_a ? 4 : 8) / 16;
  const size_t b_floats =
      shape.copies_b ? target.l2_floats / 4 : depth * panels_.count() * kernel.columns;
  columns_ = Split::at_most(panels_.columns, kernel.columns, b_floats / depth);

  // Where B stays in the second cache, a few rows at a time meet all of it, which walks A and the
  // result in address order. Otherwise as many rows as that cache holds meet each panel.
  const bool b_stays = depth * columns_.largest() <= target.l2_floats * 4 / 16;
  strip_rows_ = b_stays ? 16 * kernel.rows : shape.rows;
  const bool copies_strips = shape.copies_a && !shape.copies_b && b_stays && depth_.parts() == 1;
  const size_t most_rows =
      copies_strips ? std::max(strip_rows_, target.l2_floats * 2 / 16 / depth) : a_floats / depth;
  rows_ = Split::at_most(shape.rows, kernel.rows, most_rows);

  const double work =
      static_cast<double>(shape.batches * std::max<size_t>(shape.rows, 4)) * panels_.floats();
  threads_ = threads_for(work, target.threads);
  if (threads_ > 1) {
    share_out(shape);
  }

  copy_stride_ = round_up(depth, kLineFloats);
  a_scratch_floats_ = shape.copies_a ? rows_.largest() * copy_stride_ : 0;
  b_scratch_floats_ = shape.copies_b ? panels_.resized(depth, columns_.largest()).floats() : 0;
}

/// Cuts the blocks further, in the way that leaves the busiest thread the least to do.
void Product::share_out(const ProductShape& shape) {
  // Bringing an element into a core's cache costs about this many multiply-adds.
  const double a_cost = shape.copies_a ? 12 : 6;
  const double b_cost = 10;
  const GemmKernel& kernel = *panels_.kernel;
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
  shares_columns_ = panels_.columns > shape.rows;
}

Block Product::block_of(size_t task) const {
  const size_t per_batch = rows_.parts() * columns_.parts();
  const size_t index = task % per_batch;
  const size_t row_part = shares_columns_ ? index % rows_.parts() : index / columns_.parts();
  const size_t column_part = shares_columns_ ? index / rows_.parts() : index % columns_.parts();
  return {task / per_batch, rows_[row_part], columns_[column_part], {}};
}

void Product::multiply(const Block& block, const Operands& operands, const Output& output) const {
  for (size_t row = 0; row < block.rows.size();) {
    // The last strip takes a short remainder with it.
    const size_t left = block.rows.size() - row;
    const size_t count = left < strip_rows_ + strip_rows_ / 2 ? left : strip_rows_;
    multiply_rows(block, operands, output, {row, row + count});
    row += count;
  }
}

/// `rows` counts from the block's first.
void Product::multiply_rows(const Block& block, const Operands& operands, const Output& output,
                            Range rows) const {
  const Panels& panels = operands.panels;
  const size_t width = panels.kernel->columns;
  const bool is_last = block.depth.end == depth_.total();
  const size_t row = operands.first_row + block.rows.begin + rows.begin;
  const size_t first_column = operands.first_column + block.columns.begin;

  GemmCall call{.a = operands.a + rows.begin * operands.a_stride,
                .a_stride = operands.a_stride,
                .c_stride = output.stride,
                .rows = rows.size(),
                .depth = block.depth.size()};
  size_t linked = 0;
  for (size_t done = 0; done < block.columns.size();) {
    const size_t b_column = operands.b_column + done;
    call.b = operands.b + panels.offset(operands.b_depth, b_column);
    call.c = output.at(row, first_column + done);
    call.columns = std::min(width, block.columns.size() - done);
    call.finish = output.finish_at(row, first_column + done);
    if (block.depth.begin != 0) {
      call.finish.bias = nullptr;
      call.finish.addend = call.c;
    }
    call.finish.clamps = call.finish.clamps && is_last;
    done += call.columns;

    // Weights come from main memory, so the panel that is needed next is fetched during this one.
    const bool turns = done == block.columns.size() && !is_last;
    const size_t next_column = turns ? operands.b_column : b_column + width;
    const size_t next_depth = turns ? operands.b_depth + call.depth : operands.b_depth;
    call.upcoming_count = 0;
    if (rows.begin == 0 && next_column < panels.columns && next_depth < panels.depth) {
      call.upcoming = operands.b + panels.offset(next_depth, next_column);
      call.upcoming_count =
          std::min(call.depth, panels.depth - next_depth) * panels.width_at(next_column);
    }
    panels.kernel->run(call);

    if (is_last && (done == block.columns.size() || (done - linked) * call.rows >= link_floats_)) {
      output.apply_links({row, row + call.rows}, {first_column + linked, first_column + done});
      linked = done;
    }
  }
}

}  // namespace tenon::cpu

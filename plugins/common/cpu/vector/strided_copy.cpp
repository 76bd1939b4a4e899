#include "strided_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tenon::cpu::vector {
namespace {

constexpr size_t kBlockBytes = 16384;

/// A block of a transposing copy reads from this many places, unless its rows are few.
constexpr size_t kScatteredColumns = 32;

/// The size of equal blocks of at most about `limit`, so that no sliver is left over.
size_t even_block(size_t extent, size_t limit) {
  if (extent <= limit) {
    return extent;
  }
  const size_t block = divide_up(extent, divide_up(extent, std::max<size_t>(limit, 1)));
  return block < 16 ? block : divide_up(block, 16) * 16;
}

/// Removes and returns the axis along which the source is densest, if that is denser than along
/// `columns`, and otherwise the innermost.
Axis<2> take_rows(StridedCopy::Axes& axes, const Axis<2>& columns) {
  auto best = axes.end();
  ptrdiff_t least = std::abs(columns.strides[0]);
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (axis->strides[0] != 0 && std::abs(axis->strides[0]) < least) {
      best = axis;
      least = std::abs(axis->strides[0]);
    }
  }
  if (best != axes.end()) {
    std::rotate(best, best + 1, axes.end());
  }
  return take_last(axes);
}

}  // namespace

StridedCopy::StridedCopy(const Kernels& kernels, Axes axes, size_t element_size)
    : loops_(std::move(axes)) {
  merge_axes(loops_);
  const auto bytes = static_cast<double>(count_positions(loops_) * element_size);
  const auto size = static_cast<ptrdiff_t>(element_size);
  size_t run = element_size;
  if (!loops_.empty() && loops_.back().strides == std::array{size, size}) {
    run *= take_last(loops_).extent;
  }
  Axis<2> columns = take_last(loops_);
  Axis<2> rows = take_rows(loops_, columns);
  const bool in_registers =
      run == 4 && element_size == 4 && rows.strides[0] == 4 && columns.strides[1] == 4;
  const bool repeats = columns.strides[0] == 0;
  if ((!in_registers || repeats) && columns.extent < 8 && rows.extent > columns.extent) {
    std::swap(rows, columns);  // The longer loop goes inside.
  }
  kernel_ = in_registers && !repeats ? kernels.transpose : kernels.copy;
  whole_ = {nullptr,
            nullptr,
            rows.extent,
            columns.extent,
            run,
            rows.strides[0],
            columns.strides[0],
            rows.strides[1],
            columns.strides[1]};

  block_run_ = std::min(run, kBlockBytes);
  const size_t runs = kBlockBytes / block_run_;
  const bool transposes = run < TENON_ALIGNMENT && rows.extent > 1 &&
                          std::abs(rows.strides[0]) < std::abs(columns.strides[0]);
  const bool interleaves = run == 1 && rows.extent == 3 && rows.strides[1] == 1;
  block_columns_ = even_block(columns.extent, transposes || interleaves
                                                  ? std::max(kScatteredColumns, runs / rows.extent)
                                                  : runs);
  block_rows_ = interleaves ? rows.extent : even_block(rows.extent, runs / block_columns_);
  loops_.push_back(in_blocks(rows, block_rows_));
  loops_.push_back(in_blocks(columns, block_columns_));
  loops_.push_back(in_blocks(Axis<2>{run, {1, 1}}, block_run_));
  blocks_ = count_positions(loops_);

  const double per_run = kernel_ == kernels.transpose || repeats ? 0.1 : 0.6;
  nanoseconds_ = bytes * (0.03 + per_run / static_cast<double>(run));
}

void StridedCopy::run(const std::byte* x, std::byte* y, size_t begin, size_t end) const {
  CopyPass pass = whole_;
  Odometer odometer(loops_, begin);
  for (size_t block = begin; block < end; ++block, odometer.advance()) {
    pass.x = x + odometer.offset(0);
    pass.y = y + odometer.offset(1);
    pass.rows = std::min(block_rows_, whole_.rows - odometer.position_from_end(2) * block_rows_);
    pass.columns =
        std::min(block_columns_, whole_.columns - odometer.position_from_end(1) * block_columns_);
    pass.run = std::min(block_run_, whole_.run - odometer.position_from_end(0) * block_run_);
    kernel_(pass);
  }
}

}  // namespace tenon::cpu::vector

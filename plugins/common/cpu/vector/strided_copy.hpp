#pragma once

#include <cstddef>
#include <vector>

#include "axes.hpp"
#include "kernels.hpp"

namespace tenon::cpu::vector {

/// A copy between two strided views, cut into blocks that fit the first cache.
class StridedCopy {
 public:
  /// Strides count bytes: the source's, which may be 0 or negative, then the destination's.
  using Axes = std::vector<Axis<2>>;

  /// `axes` are in the destination's order, and none is empty.
  StridedCopy(const Kernels& kernels, Axes axes, size_t element_size);

  size_t blocks() const { return blocks_; }
  double nanoseconds() const { return nanoseconds_; }

  /// Copies the blocks from `begin` to `end`.
  void run(const std::byte* x, std::byte* y, size_t begin, size_t end) const;

 private:
  CopyKernel kernel_;
  Axes loops_;      ///< The last three step through blocks of rows, of columns and of a run.
  CopyPass whole_;  ///< All that those three cover.
  size_t block_rows_;
  size_t block_columns_;
  size_t block_run_;
  size_t blocks_;
  double nanoseconds_;
};

}  // namespace tenon::cpu::vector

// The right-hand matrix of a product, as the GEMM microkernels read it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "target.hpp"
#include "tasks.hpp"
#include "weights.hpp"

namespace tenon::cpu {

/// A matrix whose element (k, column) is data[k * depth_stride + column * column_stride].
struct StridedMatrix {
  const float* data;
  size_t depth_stride;
  size_t column_stride;
};

/// Panels as wide as the kernel's tile, one after the other, each with all `depth` rows. The last
/// is only as many vectors wide as it needs.
template <typename T>
class Panels {
 public:
  /// Chooses the kernel by `columns` alone, so that all input sizes share one packing.
  Panels(const Microkernels<T>& table, size_t depth_extent, size_t column_count);
  Panels() = default;

  /// The same, or a panel for each column where they are so few that this is quicker. A row of the
  /// other factor is read in pieces of `run` elements.
  static Panels or_columns(const Microkernels<T>& table, size_t depth_extent, size_t column_count,
                           size_t run);

  size_t count() const { return divide_up(columns, kernel->columns); }
  size_t size() const { return depth * padded_columns; }
  Range columns_of(size_t panel) const {
    return {panel * kernel->columns, std::min(columns, (panel + 1) * kernel->columns)};
  }

  /// The elements in a row of the panel that begins at `column`.
  size_t width_at(size_t column) const {
    return std::min(kernel->columns, padded_columns - column);
  }

  /// Where row `k` of the panel that begins at `column` is.
  size_t offset(size_t k, size_t column) const { return column * depth + k * width_at(column); }

  /// An unpacked matrix of these extents, or its transpose.
  StridedMatrix dense(const float* data, bool transposed) const {
    return {data, transposed ? 1 : columns, transposed ? depth : 1};
  }

  /// Other extents, for the same kernel.
  Panels resized(size_t depth_extent, size_t column_count) const;

  /// Fills rows `ks` of one panel from `source`, whose row 0 is the first of them and whose column
  /// 0 is the matrix's.
  void pack(const StridedMatrix& source, Range ks, size_t panel, T* packed) const;

  /// Packs the matrices that follow each other in `source`: [depth, columns], or the transpose.
  Weights<T> pack_matrices(sdk::StepBuilder& steps, const sdk::Value& source, size_t matrices,
                           bool transposed) const;

  /// Names the layout, for Weights.
  std::string layout(const char* source_order) const;

  const Microkernels<T>* microkernels = nullptr;
  const GemmKernel<T>* kernel = nullptr;
  size_t depth = 0;
  size_t columns = 0;
  size_t padded_columns = 0;
};

}  // namespace tenon::cpu

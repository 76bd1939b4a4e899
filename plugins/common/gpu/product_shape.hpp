// Convolutions and MatMuls as batches of matrix products, whatever their element type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "window.hpp"

namespace tenon::gpu {

/// c[m, n] = sum(a[m, k] * b[k, n]) for each entry of a batch. With a window, a's rows are the
/// output's pixels, and k runs over taps and then channels.
struct ProductShape {
  using Axes = std::array<int64_t, 4>;

  /// For a MatMul or IntegerMatMul. Nothing if its operands broadcast over too many axes.
  static std::optional<ProductShape> of_mat_mul(const sdk::Node& node);

  /// For a Conv or IntegerConv, whose groups are the batch.
  static ProductShape of_conv(const sdk::Node& node);

  /// For groups of `depth` channels that become groups of `columns`, pixel by pixel.
  static ProductShape of_groups(int64_t pixels, int64_t groups, int64_t depth, int64_t columns);

  int64_t batch() const {
    return batch_extents[0] * batch_extents[1] * batch_extents[2] * batch_extents[3];
  }
  int64_t results() const { return batch() * rows * columns; }

  /// How many consecutive k are evenly spaced in a.
  int64_t adjacent_terms() const;

  /// Whether four consecutive k, from a multiple of 4, are an aligned vector of a.
  bool has_vectors() const;

  /// For Step::problem.
  std::string describe() const;

  /// Defines WINDOW_AXES and A_VECTORS.
  void define(Kernel& kernel) const;

  /// Adds the kernel's SHAPE_PARAMETERS. Each part of a split product sums `part_depth` terms.
  void pass(Dispatch& dispatch, int64_t part_depth) const;

  /// Adds the window, if there is one. What a kernel may lack comes after all that it always has.
  void pass_window(Dispatch& dispatch) const;

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  std::optional<Window> window = {};
  /// The window is that of a depthwise filter, of which a's elements are the results.
  bool is_filtered = false;
  int64_t a_row_stride = 0;  ///< These two are for products without a window.
  int64_t a_depth_stride = 1;
  Axes batch_extents{1, 1, 1, 1};  ///< The innermost first.
  Axes a_batch_strides{};          ///< In elements.
  Axes b_batch_strides{};          ///< In matrices.
  int64_t c_row_stride = 0;
  int64_t c_batch_stride = 0;
};

}  // namespace tenon::gpu

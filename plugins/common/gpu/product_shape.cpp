#include "product_shape.hpp"

namespace tenon::gpu {

std::optional<ProductShape> ProductShape::of_mat_mul(const sdk::Node& node) {
  const sdk::Value a = node.input(0);
  const sdk::Value b = node.input(1);
  const sdk::Value y = node.output();
  const size_t leading = y.rank() - 2;
  const bool is_transposed = node.flag("transpose_a");
  ProductShape shape{y.extent(leading), y.shape().back(),
                     a.extent(is_transposed ? leading : leading + 1)};
  shape.a_row_stride = is_transposed ? 1 : shape.depth;
  shape.a_depth_stride = is_transposed ? shape.rows : 1;
  shape.c_row_stride = shape.columns;

  int64_t a_stride = shape.rows * shape.depth;
  int64_t b_stride = 1;
  size_t used = 0;
  for (size_t axis = leading; axis-- > 0;) {
    const int64_t extent = y.extent(axis);
    const int64_t a_step = a.extent(axis) == 1 ? 0 : a_stride;
    const int64_t b_step = b.extent(axis) == 1 ? 0 : b_stride;
    a_stride *= a.extent(axis);
    b_stride *= b.extent(axis);
    const auto continues = [&](const Axes& strides, int64_t step) {
      return strides[used - 1] * shape.batch_extents[used - 1] == step;
    };
    if (extent == 1) {
      continue;
    }
    if (used == 0 && b_step == 0 && !is_transposed) {
      shape.rows *= extent;
    } else if (used != 0 && continues(shape.a_batch_strides, a_step) &&
               continues(shape.b_batch_strides, b_step)) {
      shape.batch_extents[used - 1] *= extent;
    } else if (used == shape.batch_extents.size()) {
      return std::nullopt;
    } else {
      shape.batch_extents[used] = extent;
      shape.a_batch_strides[used] = a_step;
      shape.b_batch_strides[used++] = b_step;
    }
  }
  shape.c_batch_stride = shape.rows * shape.columns;
  return shape;
}

ProductShape ProductShape::of_groups(int64_t pixels, int64_t groups, int64_t depth,
                                     int64_t columns) {
  ProductShape shape{pixels, columns, depth};
  shape.a_row_stride = groups * depth;
  shape.batch_extents[0] = groups;
  shape.a_batch_strides[0] = depth;
  shape.b_batch_strides[0] = 1;
  shape.c_row_stride = groups * columns;
  shape.c_batch_stride = columns;
  return shape;
}

ProductShape ProductShape::of_conv(const sdk::Node& node) {
  const Window window(node);
  const int64_t outputs = node.output().shape().back();
  ProductShape shape = of_groups(node.output().count() / outputs, window.groups,
                                 window.channels / window.groups, outputs / window.groups);
  if (!window.is_pointwise()) {
    shape.window = window;
    shape.depth *= window.taps();
  }
  return shape;
}

int64_t ProductShape::adjacent_terms() const {
  return window && !is_filtered ? window->channels / window->groups : depth;
}

bool ProductShape::has_vectors() const {
  return a_depth_stride == 1 && adjacent_terms() % 4 == 0;
}

std::string ProductShape::describe() const {
  return " batch=" + std::to_string(batch()) + " m=" + std::to_string(rows) +
         " n=" + std::to_string(columns) + " k=" + std::to_string(depth) +
         (window ? window->describe() : "") + (a_depth_stride != 1 ? " transposed" : "");
}

void ProductShape::define(Kernel& kernel) const {
  const int axes = !window ? 0 : window->has_depth() ? 3 : 2;
  kernel.define("WINDOW_AXES", axes).define("A_VECTORS", has_vectors() ? 1 : 0);
}

void ProductShape::pass(Dispatch& dispatch, int64_t part_depth) const {
  dispatch.ints({rows, columns, depth, part_depth})
      .ints({a_row_stride, a_depth_stride, c_row_stride, c_batch_stride});
  for (const Axes& axes : {batch_extents, a_batch_strides, b_batch_strides}) {
    dispatch.ints({axes.begin(), axes.end()});
  }
}

void ProductShape::pass_window(Dispatch& dispatch) const {
  if (window) {
    window->pass(dispatch);
  }
}

}  // namespace tenon::gpu

// Gathers and scatters. Each pairs consecutive blocks of a dense tensor (the result of a gather,
// the updates of a scatter) with the blocks of x that the indices name.
#include <algorithm>
#include <functional>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

struct Blocks {
  int64_t count;
  int64_t size;  ///< In elements.
  /// Where a block begins in x. Throws if its index is out of range.
  std::function<int64_t(const Reader<int64_t>& indices, int64_t block)> locate;
};

Blocks slices_along_axis(const Node& node) {
  const Lines x(node.input(0), node.integer("axis"));
  const int64_t outer = product(node.input(0).shape().first(node.integer("axis")));
  const int64_t index_count = node.input(1).count();
  return {outer * index_count, x.stride, [=](const Reader<int64_t>& indices, int64_t block) {
            const int64_t index = checked_index(indices[block % index_count], x.length);
            return (block / index_count * x.length + index) * x.stride;
          }};
}

Blocks single_elements(const Node& node) {
  const int64_t axis = node.integer("axis");
  const Lines x(node.input(0), axis);
  Extents other_strides = strides_of(node.input(0).shape());
  other_strides[axis] = 0;
  const Walk walk(node.input(1).shape(), {other_strides});
  return {node.input(1).count(), 1, [=](const Reader<int64_t>& indices, int64_t block) {
            const int64_t line_start = walk.run_at(block, block + 1).offsets[0];
            return line_start + checked_index(indices[block], x.length) * x.stride;
          }};
}

Blocks slices_by_coordinates(const Node& node, int64_t batch_axes) {
  const auto shape = node.input(0).shape();
  const auto index_shape = node.input(1).shape();
  const auto tuple_shape = index_shape.first(index_shape.size() - 1);
  const int64_t depth = index_shape.back();
  const Extents extents = to_extents(shape.subspan(batch_axes, depth));
  const int64_t size = product(shape.subspan(batch_axes + depth));
  const int64_t per_batch = product(tuple_shape.subspan(batch_axes));
  return {product(tuple_shape), size, [=](const Reader<int64_t>& indices, int64_t block) {
            int64_t slice = block / per_batch;
            for (int64_t i = 0; i < depth; ++i) {
              slice = slice * extents[i] + checked_index(indices[block * depth + i], extents[i]);
            }
            return slice * size;
          }};
}

Blocks blocks_of(const Node& node) {
  switch (node.op()) {
    case Op::Gather:
      return slices_along_axis(node);
    case Op::GatherND:
      return slices_by_coordinates(node, node.integer("batch_axes"));
    case Op::ScatterND:
      return slices_by_coordinates(node, 0);
    default:
      return single_elements(node);
  }
}

/// A null `combine` replaces. `dtype` is what the elements are read and written as.
template <typename W>
Kernel scatter(const Node& node, DType dtype, Combine<W> combine) {
  return [=, blocks = blocks_of(node), bytes = node.output().bytes()](const Call& call) {
    std::copy_n(call.input_data(0), bytes, call.output_data());
    const Reader<int64_t> indices = call.input<int64_t>(1);
    const Reader<W> updates(call.input_data(2), dtype);
    const Reader<W> current(call.output_data(), dtype);
    const Writer<W> y(call.output_data(), dtype);
    for (int64_t block = 0; block < blocks.count; ++block) {
      const int64_t first = blocks.locate(indices, block);
      for (int64_t i = 0; i < blocks.size; ++i) {
        const W update = updates[block * blocks.size + i];
        y.set(first + i, combine != nullptr ? combine(current[first + i], update) : update);
      }
    }
  };
}

}  // namespace

Kernel gather_kernel(StepBuilder& /*steps*/, const Node& node) {
  const auto width = static_cast<int64_t>(size_of(node.output().dtype()));
  return [width, blocks = blocks_of(node)](const Call& call) {
    const Reader<int64_t> indices = call.input<int64_t>(1);
    const std::byte* x = call.input_data(0);
    std::byte* y = call.output_data();
    for (int64_t block = 0; block < blocks.count; ++block) {
      y = std::copy_n(x + blocks.locate(indices, block) * width, blocks.size * width, y);
    }
  };
}

Kernel scatter_kernel(StepBuilder& /*steps*/, const Node& node) {
  const DType dtype = node.output().dtype();
  const std::string_view reduction = node.text("reduction");
  if (reduction == "none") {
    return scatter<uint64_t>(node, bits_of(dtype), nullptr);
  }
  return with_wide_type(
      dtype, [&]<typename W>(W) { return scatter<W>(node, dtype, reduction_named<W>(reduction)); });
}

}  // namespace tenon::reference

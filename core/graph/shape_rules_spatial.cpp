// Shape rules of the operators on images and other spatial tensors.
#include <cmath>
#include <utility>

#include "graph/rule_context.hpp"

namespace tenon::core::rules {
namespace {

/// A sliding window over the first input, in either layout.
struct Window {
  explicit Window(const Context& context, int64_t least_pad = 0)
      : x(context.shape(0, 3)),
        rank(x.size() - 2),
        channels_last(context.node.flag("channels_last")),
        strides(context.bounded_list("strides", rank, 1)),
        dilations(context.bounded_list("dilations", rank, 1)),
        pads(context.bounded_list("pads", 2 * rank, least_pad)) {}

  size_t channel_axis() const { return channels_last ? rank + 1 : 1; }
  size_t axis(size_t spatial) const { return spatial + (channels_last ? 1 : 2); }

  Dim reach(size_t spatial, const Dim& kernel) const {
    if (exceeds(1, kernel)) {
      throw invalid("the kernel is empty");
    }
    return (kernel - 1) * dilations[spatial] + 1;
  }

  /// How many places the window takes along one spatial axis.
  Dim positions(size_t spatial, const Dim& kernel, bool ceil_mode) const {
    const Dim& extent = x[axis(spatial)];
    const Dim& stride = strides[spatial];
    const Dim slack = extent + pads[spatial] + pads[rank + spatial] - reach(spatial, kernel);
    Dim count = floor_div(slack, stride) + 1;
    if (ceil_mode) {
      count = ceil_div(slack, stride) + 1;
      count = count - (1 - less((count - 1) * stride, extent + pads[spatial]));
    }
    if (exceeds(0, count) || (count == 0 && exceeds(extent, 0))) {
      throw invalid("the input {} is smaller than the window of {}", to_string(x),
                    reach(spatial, kernel).to_string());
    }
    return count;
  }

  const Shape& x;
  size_t rank;
  bool channels_last;
  const Dims& strides;
  const Dims& dilations;
  const Dims& pads;
};

/// The attribute `groups`, which must divide `extent`.
const Dim& groups_of(const Context& context, const Dim& extent) {
  const Dim& groups = context.bounded_list("groups", 1, 1).front();
  if (differs(floor_div(extent, groups) * groups, extent)) {
    throw invalid("{} channels do not make {} groups", extent.to_string(), groups.to_string());
  }
  return groups;
}

void check_channels(const Window& window, const Dim& expected) {
  const Dim& channels = window.x[window.channel_axis()];
  if (differs(channels, expected)) {
    throw invalid("the input has {} channels, but the weights are for {}", channels.to_string(),
                  expected.to_string());
  }
}

/// A convolution's window is bounded by its weights, but a pool's is only numbers.
void check_window_size(const Dims& kernel) {
  constexpr int64_t kMostElements = 1 << 28;
  int64_t elements = 1;
  for (const Dim& extent : kernel) {
    elements *= extent.is_constant() ? extent.constant() : 1;
    if (elements > kMostElements) {
      throw invalid("the window {} has over {} elements", to_string(kernel), kMostElements);
    }
  }
}

/// Something cannot be sampled from nothing.
void check_source(const Shape& source, size_t first_axis, const Shape& result) {
  if (!is_constant(result) || product(result) == 0) {
    return;
  }
  for (size_t i = first_axis; i < source.size(); ++i) {
    if (source[i] == 0) {
      throw invalid("cannot sample {} from the empty {}", to_string(result), to_string(source));
    }
  }
}

}  // namespace

Shapes conv(const Context& context) {
  const Window window(context);
  const Shape& weights = context.shape(1, window.x.size(), window.x.size());
  check_channels(window, weights[1] * groups_of(context, weights[0]));
  context.expect_product_extras(weights[0]);
  Shape shape = window.x;
  shape[window.channel_axis()] = weights[0];
  for (size_t i = 0; i < window.rank; ++i) {
    shape[window.axis(i)] = window.positions(i, weights[i + 2], false);
  }
  return {std::move(shape)};
}

Shapes conv_transpose(const Context& context) {
  const Window window(context, -INT32_MAX);
  const Shape& weights = context.shape(1, window.x.size(), window.x.size());
  check_channels(window, weights[0]);
  Shape shape = window.x;
  shape[window.channel_axis()] = weights[1] * groups_of(context, weights[0]);
  context.expect(2, {shape[window.channel_axis()]});
  for (size_t i = 0; i < window.rank; ++i) {
    Dim& extent = shape[window.axis(i)];
    extent = (extent - 1) * window.strides[i] + window.reach(i, weights[i + 2]) - window.pads[i] -
             window.pads[window.rank + i];
  }
  return {std::move(shape)};
}

Shapes pool(const Context& context) {
  const Window window(context);
  const Dims& kernel = context.bounded_list("kernel", window.rank, 1);
  check_window_size(kernel);
  Shape shape = window.x;
  for (size_t i = 0; i < window.rank; ++i) {
    shape[window.axis(i)] = window.positions(i, kernel[i], context.node.flag("ceil_mode"));
  }
  return {std::move(shape)};
}

Shapes resize(const Context& context) {
  const Shape& x = context.shape(0);
  const Shape& shape = context.list("shape", x.size());
  for (const Dim& bits : context.list("scales", x.size())) {
    const float scale = bits.is_constant() ? float_from_bits(bits.constant()) : 0;
    if (!std::isfinite(scale) || scale < 0) {
      throw invalid("cannot resize by a scale of {}", scale);
    }
  }
  for (const Dim& bits : context.list("region", 2 * x.size())) {
    if (bits.is_constant() && !std::isfinite(float_from_bits(bits.constant()))) {
      throw invalid("the region to resize is not finite");
    }
  }
  check_source(x, 0, shape);
  return {shape};
}

Shapes grid_sample(const Context& context) {
  const Shape& x = context.shape(0, 3);
  Shape grid = context.shape(1, x.size(), x.size());
  grid.front() = x[0];
  grid.back() = static_cast<int64_t>(x.size()) - 2;
  context.expect(1, grid);
  Shape shape{x[0], x[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  check_source(x, 2, shape);
  return {std::move(shape)};
}

Shapes roi_align(const Context& context) {
  const Shape& x = context.shape(0, 4, 4);
  const Dim boxes = context.shape(1, 2, 2)[0];
  context.expect(1, {boxes, 4});
  context.expect(2, {boxes});
  context.bounded_list("samples", 1, 0);
  Shape shape{boxes, x[1], context.bounded_list("height", 1, 1)[0],
              context.bounded_list("width", 1, 1)[0]};
  check_source(x, 2, shape);
  return {std::move(shape)};
}

Shapes non_max_suppression(const Context& context) {
  const Shape& scores = context.shape(1, 3, 3);
  context.expect(0, {scores[0], scores[2], 4});
  context.expect(2, {});
  context.expect(3, {});
  const Dim& limit = context.node.integer("limit");
  if (exceeds(0, limit)) {
    throw invalid("\"limit\" cannot be negative");
  }
  return {{scores[0] * scores[1] * min(limit, scores[2]), 3}, {}};
}

}  // namespace tenon::core::rules

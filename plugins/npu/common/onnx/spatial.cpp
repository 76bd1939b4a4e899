// Pooling and resampling.
#include <algorithm>
#include <array>
#include <utility>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;

constexpr size_t kFirstSpatialAxis = 2;

/// The pads with which rounding down gives the node's windows, since runtimes disagree on what
/// `ceil_mode` means. They also disagree on windows that hold only padding.
Integers covering_pads(const Node& node) {
  require(!node.flag("channels_last"), "its channels are last");
  const std::span<const int64_t> kernel = node.integers("kernel");
  Integers pads = to_integers(node.integers("pads"));
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t extent = node.input(0).extent(kFirstSpatialAxis + axis);
    const int64_t windows = node.output().extent(kFirstSpatialAxis + axis);
    const int64_t dilation = node.integers("dilations")[axis];
    const int64_t last_tap =
        (windows - 1) * node.integers("strides")[axis] + (kernel[axis] - 1) * dilation - pads[axis];
    int64_t& end = pads[kernel.size() + axis];
    end = std::max(end, last_tap + 1 - extent);
    require(std::max(pads[axis], end) < kernel[axis] && (kernel[axis] == 1 || dilation <= extent),
            "a window may hold only padding");
  }
  return pads;
}

std::vector<Attribute> pool_attributes(const Node& node, Integers pads) {
  std::vector<Attribute> attributes = window_attributes(node, std::move(pads));
  attributes.push_back({"kernel_shape", to_integers(node.integers("kernel"))});
  return attributes;
}

Name write_max_pool(Builder& builder, const Node& node, std::string_view type) {
  return builder.add(type, {builder.input(0)}, pool_attributes(node, covering_pads(node)));
}

Name write_average_pool(Builder& builder, const Node& node, std::string_view type) {
  const std::span<const int64_t> given = node.integers("pads");
  Integers pads = covering_pads(node);
  bool counts_pads = node.flag("count_pads") && std::ranges::max(given) > 0;
  Name x = builder.input(0);
  if (counts_pads && !std::ranges::equal(pads, given)) {
    // The node's own pads count and those added for `ceil_mode` do not, so the former become data.
    const Integers zeros = pads_of_every_axis(given);
    for (size_t i = 0; i < given.size(); ++i) {
      pads[i] -= given[i];
    }
    x = builder.round_trip(builder.add("Pad", {x, builder.integers(zeros)}),
                           builder.meaning_of_input(0));
    counts_pads = false;
  }
  std::vector<Attribute> attributes = pool_attributes(node, std::move(pads));
  attributes.push_back({"count_include_pad", counts_pads ? 1 : 0});
  return builder.add(type, {x}, std::move(attributes));
}

std::string_view nearest_mode(std::string_view rounding) {
  if (rounding == "half_down") {
    return "round_prefer_floor";
  }
  return rounding == "half_up" ? "round_prefer_ceil" : rounding;
}

Name write_resize(Builder& builder, const Node& node, std::string_view type) {
  const sdk::Value x = node.input(0);
  const sdk::Value y = node.output();
  const std::string_view mode = node.text("mode");
  const std::string_view coordinates = node.text("coordinates");
  if (!has_choice("half_pixel|pytorch_half_pixel|align_corners|asymmetric", coordinates)) {
    refuse("NPUs do not resize with the coordinates " + std::string(coordinates));
  }
  require(mode == "nearest" || !node.flag("antialias"), "NPUs do not resize with antialiasing");
  require(mode != "cubic" || x.rank() == 4, "a cubic Resize must have two spatial axes");
  require(x.rank() > kFirstSpatialAxis && x.rank() <= 5, "it has not 1 to 3 spatial axes");
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const double scaled = double{node.reals("scales")[axis]} * static_cast<double>(x.extent(axis));
    require(scaled == 0 || scaled == static_cast<double>(y.extent(axis)),
            "its scales are not the ratios of its extents");
    require(axis >= kFirstSpatialAxis || x.extent(axis) == y.extent(axis),
            "it resizes the batch or the channels");
  }
  if (std::ranges::equal(x.shape(), y.shape())) {
    return write_copy(builder, node);
  }
  std::vector<Attribute> attributes{{"mode", mode},
                                    {"coordinate_transformation_mode", coordinates}};
  if (mode == "nearest") {
    attributes.push_back({"nearest_mode", nearest_mode(node.text("rounding"))});
  } else if (mode == "cubic") {
    attributes.push_back({"cubic_coeff_a", node.real("cubic_a")});
    attributes.push_back({"exclude_outside", node.integer("exclude_outside")});
  }
  return builder.add(type, {builder.input(0), "", "", builder.integers(y.shape())},
                     std::move(attributes));
}

Name write_grid_sample(Builder& builder, const Node& node, std::string_view type) {
  require(node.input(0).rank() == 4, "it has not two spatial axes");
  require(node.text("mode") != "cubic", "NPUs do not sample a grid cubically");
  return builder.add(type, {builder.input(0), builder.input(1)},
                     {{"mode", node.text("mode")},
                      {"padding_mode", node.text("padding")},
                      {"align_corners", node.integer("align_corners")}});
}

}  // namespace

std::vector<Attribute> window_attributes(const Node& node, Integers pads) {
  require(!node.flag("channels_last"), "its channels are last");
  require(node.integers("strides").size() <= 3, "it has more than three spatial axes");
  return {{"strides", to_integers(node.integers("strides"))},
          {"dilations", to_integers(node.integers("dilations"))},
          {"pads", std::move(pads)}};
}

Integers pads_of_every_axis(std::span<const int64_t> spatial) {
  Integers pads = to_integers(spatial);
  pads.insert(pads.begin() + std::ssize(spatial) / 2, kFirstSpatialAxis, 0);
  pads.insert(pads.begin(), kFirstSpatialAxis, 0);
  return pads;
}

std::span<const Rule> spatial_rules() {
  using enum Types;
  static constexpr auto kRules = std::to_array<Rule>({
      {Op::MaxPool, Floats, "MaxPool", write_max_pool},
      {Op::AveragePool, Floats, "AveragePool", write_average_pool},
      {Op::Resize, Floats, "Resize", write_resize},
      {Op::GridSample, Floats, "GridSample", write_grid_sample},
  });
  return kRules;
}

}  // namespace tenon::npu::onnx

// Operators that move elements.
#include <array>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;

Name write_to_shape(Builder& builder, const Node& node, std::string_view type) {
  return builder.add(type, {builder.input(0), builder.integers(node.output().shape())});
}

Name write_transpose(Builder& builder, const Node& node, std::string_view type) {
  if (node.output().rank() < 2) {
    return write_copy(builder, node);
  }
  return builder.add(type, {builder.input(0)},
                     {{"perm", to_integers(node.integers("permutation"))}});
}

Name write_slice(Builder& builder, const Node& node, std::string_view type) {
  Integers starts;
  Integers ends;
  Integers axes;
  Integers steps;
  for (size_t axis = 0; axis < node.output().rank(); ++axis) {
    const int64_t extent = node.input(0).extent(axis);
    const int64_t count = node.output().extent(axis);
    const int64_t start = node.integers("starts")[axis];
    const int64_t step = count > 1 ? node.integers("steps")[axis] : 1;
    if (count == extent && step == 1) {
      continue;
    }
    const int64_t end = start + (count - 1) * step + (step > 0 ? 1 : -1);
    starts.push_back(start);
    // ONNX counts a negative end from the back.
    ends.push_back(end < 0 ? -extent - 1 : end);
    axes.push_back(static_cast<int64_t>(axis));
    steps.push_back(step);
  }
  if (axes.empty()) {
    return write_copy(builder, node);
  }
  return builder.add(type, {builder.input(0), builder.integers(starts), builder.integers(ends),
                            builder.integers(axes), builder.integers(steps)});
}

Name write_concat(Builder& builder, const Node& node, std::string_view type) {
  if (node.input_count() == 1) {
    return write_copy(builder, node);
  }
  Name y = write_plain(builder, node, type);
  builder.graph().nodes.back().attributes = {{"axis", node.integer("axis")}};
  return y;
}

Name write_fill(Builder& builder, const Node& node) {
  require(!node.has_input(1) || node.input(1).is_constant(), "its fill is not a constant");
  if (selected_inputs(node) == 0) {
    return builder.input(1);
  }
  const Meaning meaning = *builder.meaning_of_input(0);
  const double level = node.has_input(1) ? element_of(node.input(1), 0) : 0;
  return builder.scalar(DType::Float32, (level - meaning.zero_points[0]) * meaning.scales[0]);
}

Name write_pad(Builder& builder, const Node& node, std::string_view type) {
  const sdk::Value x = node.input(0);
  if (x.count() == node.output().count()) {
    return write_copy(builder, node);
  }
  const std::string_view mode = node.text("mode");
  const std::span<const int64_t> pads = node.integers("pads");
  require(mode != "wrap", "NPUs do not pad by wrapping");
  for (size_t i = 0; mode == "reflect" && i < pads.size(); ++i) {
    require(pads[i] < x.extent(i % x.rank()), "it reflects more than once");
  }
  return builder.add(type,
                     {builder.input(0), builder.integers(pads),
                      mode == "constant" ? write_fill(builder, node) : Name()},
                     {{"mode", mode}});
}

Name write_gather(Builder& builder, const Node& node, std::string_view type) {
  const sdk::Value indices = node.input(1);
  require(indices.is_constant(),
          "its indices come from data, and an NPU does not report one that is out of range");
  const auto extent = static_cast<double>(node.input(0).extent(node.integer("axis")));
  require(extent <= INT32_MAX, "its axis is too long for indices of 32 bits");
  std::vector<double> places(indices.count());
  for (int64_t i = 0; i < indices.count(); ++i) {
    const double index = element_of(indices, i);
    require(index >= -extent && index < extent, "an index is out of range");
    places[i] = index < 0 ? index + extent : index;
  }
  return builder.add(
      type,
      {builder.input(0), builder.constant(DType::Int32, to_integers(indices.shape()), places)},
      {{"axis", node.integer("axis")}});
}

}  // namespace

std::span<const Rule> movement_rules() {
  using enum Types;
  static constexpr auto kRules = std::to_array<Rule>({
      {Op::Reshape, Any, "Reshape", write_to_shape},
      {Op::Expand, Any, "Expand", write_to_shape},
      {Op::Transpose, Any, "Transpose", write_transpose},
      {Op::Slice, Any, "Slice", write_slice},
      {Op::Concat, Any, "Concat", write_concat},
      {Op::Pad, Numbers, "Pad", write_pad},
      {Op::Gather, Any, "Gather", write_gather},
  });
  return kRules;
}

}  // namespace tenon::npu::onnx

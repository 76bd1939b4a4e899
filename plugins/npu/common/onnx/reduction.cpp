// Reductions and normalisations.
#include <algorithm>
#include <array>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;

Name write_reduce(Builder& builder, const Node& node, std::string_view type) {
  if (node.input(0).count() == node.output().count()) {
    return write_copy(builder, node);
  }
  Integers axes = to_integers(node.integers("axes"));
  std::ranges::sort(axes);
  // Compilers give a mean over the image to their pooling hardware only under this name.
  if (node.op() == Op::ReduceMean && node.input(0).rank() == 4 && axes == Integers{2, 3}) {
    return builder.add("GlobalAveragePool", {builder.input(0)});
  }
  return builder.add(type, {builder.input(0), builder.integers(axes)}, {{"keepdims", 1}});
}

Name write_arg_reduce(Builder& builder, const Node& node, std::string_view type) {
  return builder.add(type, {builder.input(0)},
                     {{"axis", node.integer("axis")},
                      {"keepdims", 1},
                      {"select_last_index", node.text("ties") == "last" ? 1 : 0}});
}

Name write_cumulate(Builder& builder, const Node& node, std::string_view type) {
  require(node.text("reduction") == "add", "ONNX has no running product");
  const auto axis = static_cast<double>(node.integer("axis"));
  return builder.add(
      type, {builder.input(0), builder.scalar(DType::Int32, axis)},
      {{"exclusive", node.integer("exclusive")}, {"reverse", node.integer("reverse")}});
}

Name write_top_k(Builder& builder, const Node& node, std::string_view type) {
  Name values = builder.add(type, {builder.input(0), builder.integers(node.integers("k"))},
                            {{"axis", node.integer("axis")}, {"largest", node.integer("largest")}});
  builder.output(builder.add_result(), 1);
  return values;
}

Name write_along_axis(Builder& builder, const Node& node, std::string_view type) {
  return builder.add(type, {builder.input(0)}, {{"axis", node.integer("axis")}});
}

Name write_softmax(Builder& builder, const Node& node, std::string_view type) {
  Name y = write_along_axis(builder, node, type);
  const DType dtype = node.output().dtype();
  if (!builder.dialect().flushes_softmax || dtype != DType::Float32) {
    return y;
  }
  // The square root of such a result is far from the edge.
  const Name logs = write_along_axis(builder, node, "LogSoftmax");
  const Name root = builder.add("Exp", {builder.add("Mul", {logs, builder.scalar(dtype, 0.5)})});
  const Name is_zero = builder.add("Equal", {y, builder.scalar(dtype, 0)});
  return builder.add("Where", {is_zero, builder.add("Mul", {root, root}), y});
}

Name write_layer_norm(Builder& builder, const Node& node, std::string_view type) {
  Name scale = builder.input(1);
  if (scale.empty()) {
    const int64_t extent = node.output().shape().back();
    const DType dtype = node.is_quantized() ? DType::Float32 : node.output().dtype();
    scale = builder.constant(dtype, {extent}, std::vector<double>(extent, 1));
  }
  return builder.add(type, {builder.input(0), scale, builder.input(2)},
                     {{"axis", -1}, {"epsilon", node.real("epsilon")}});
}

}  // namespace

std::span<const Rule> reduction_rules() {
  using enum Types;
  static constexpr auto kRules = std::to_array<Rule>({
      {Op::ReduceSum, Floats, "ReduceSum", write_reduce},
      {Op::ReduceMean, Floats, "ReduceMean", write_reduce},
      {Op::ReduceProd, Floats, "ReduceProd", write_reduce},
      {Op::ReduceMax, Numbers, "ReduceMax", write_reduce},
      {Op::ReduceMin, Numbers, "ReduceMin", write_reduce},
      {Op::ArgMax, Floats, "ArgMax", write_arg_reduce},
      {Op::ArgMin, Floats, "ArgMin", write_arg_reduce},
      {Op::Cumulate, Numbers, "CumSum", write_cumulate},
      {Op::TopK, Floats, "TopK", write_top_k},
      {Op::Softmax, Floats, "Softmax", write_softmax},
      {Op::LogSoftmax, Floats, "LogSoftmax", write_along_axis},
      {Op::LayerNorm, Floats, "LayerNormalization", write_layer_norm},
  });
  return kRules;
}

}  // namespace tenon::npu::onnx

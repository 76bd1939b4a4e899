#include "graph/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace tenon::core {

std::shared_ptr<const Quantization> parameters_of(const Graph& graph, const Node& node) {
  const std::optional<Tensor>& scale = graph.values[node.inputs[1]].constant;
  const std::optional<Tensor>& zero = graph.values[node.inputs[2]].constant;
  const Shape& shape = graph.values[node.inputs[0]].shape;
  if (!scale || !zero || scale->dtype() != DType::Float32 || size_of(zero->dtype()) != 1) {
    return nullptr;
  }
  std::optional<size_t> varying;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const int64_t extent : {scale->extents()[axis], zero->extents()[axis]}) {
      if (extent == 1) {
        continue;
      }
      if (extent == 0 || shape[axis] != extent || varying.value_or(axis) != axis) {
        return nullptr;
      }
      varying = axis;
    }
  }
  Quantization result{zero->dtype(), varying.value_or(0), {}, {}};
  for (int64_t i = 0; i < std::max(scale->count(), zero->count()); ++i) {
    result.scales.push_back(scale->data<float>()[i % scale->count()]);
    result.zero_points.push_back(static_cast<int32_t>(zero->as_integer(i % zero->count())));
  }
  if (node.op == Op::Dequantize && !result.is_uniform()) {
    // Quantizers give a pruned channel the scale 0, and the least float is as good.
    std::ranges::replace(result.scales, 0.0F, std::numeric_limits<float>::denorm_min());
  }
  const auto is_usable = [](float step) { return step > 0 && std::isfinite(step); };
  return std::ranges::all_of(result.scales, is_usable)
             ? std::make_shared<const Quantization>(std::move(result))
             : nullptr;
}

const Node* dequantize_behind(const Graph& graph, ValueId value) {
  const Node* node = nullptr;
  while ((node = graph.producer(value, Op::Reshape)) != nullptr ||
         (node = graph.producer(value, Op::Transpose)) != nullptr) {
    value = node->inputs[0];
  }
  return graph.producer(value, Op::Dequantize);
}

size_t count_weight_only_products(const Graph& graph) {
  size_t count = 0;
  for (const Node& node : graph.nodes) {
    for (const std::shared_ptr<const Graph>& body : node.bodies) {
      count += count_weight_only_products(*body);
    }
    if ((node.op == Op::Conv || node.op == Op::MatMul) && !node.is_quantized()) {
      const Node* weights = dequantize_behind(graph, node.inputs[1]);
      count += weights != nullptr && graph.values[weights->inputs[0]].constant ? 1 : 0;
    }
  }
  return count;
}

ValueId add_conversion(Builder& builder, Op op, ValueId value, const Quantization& quantization) {
  Extents extents(builder.rank(value), 1);
  if (!quantization.is_uniform()) {
    extents[quantization.axis] = std::ssize(quantization.scales);
  }
  Tensor scales(DType::Float32, extents);
  std::ranges::copy(quantization.scales, scales.mutable_data<float>());
  const Extents zeros(quantization.zero_points.begin(), quantization.zero_points.end());
  return builder.add(op,
                     {value, builder.constant(std::move(scales)),
                      builder.constant(Tensor::from_integers(quantization.dtype, extents, zeros))});
}

}  // namespace tenon::core

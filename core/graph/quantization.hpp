// Constant scales and zero points, and the nodes that apply them.
#pragma once

#include <memory>
#include <vector>

#include "graph/builder.hpp"

namespace tenon::core {

/// What the integers of an operand stand for; see tenon_quantization.
struct Quantization {
  DType dtype;
  size_t axis;
  std::vector<float> scales;
  std::vector<int32_t> zero_points;

  bool is_uniform() const { return scales.size() == 1; }
  bool operator==(const Quantization&) const = default;
};

/// The parameters of a Quantize or Dequantize between float32 and 8 bits. Null unless they are
/// constants that tenon_quantization can hold.
std::shared_ptr<const Quantization> parameters_of(const Graph& graph, const Node& node);

/// The Dequantize whose result `value` is, perhaps rearranged; or null.
const Node* dequantize_behind(const Graph& graph, ValueId value);

/// How many Conv and MatMul nodes, those of the bodies too, would multiply floats by 8-bit weights.
size_t count_weight_only_products(const Graph& graph);

/// `op` is Quantize or Dequantize.
ValueId add_conversion(Builder& builder, Op op, ValueId value, const Quantization& quantization);

}  // namespace tenon::core

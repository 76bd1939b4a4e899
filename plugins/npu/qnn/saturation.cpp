#include "saturation.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "onnx/levels.hpp"

namespace tenon::npu::qnn {
namespace {

using onnx::Meaning;

/// What an operand's levels stand for, by the node itself or else by a conversion beside it.
std::optional<Meaning> meaning_of(sdk::Graph graph, const sdk::Node& node, const sdk::Value& value,
                                  const std::optional<Meaning>& own) {
  if (node.is_quantized() || value.is_constant()) {
    return value.is_constant() ? std::nullopt : own;
  }
  for (uint32_t index = 0; index < graph.node_count(); ++index) {
    const sdk::Node other = graph.node(index);
    const bool is_result = value == node.output();
    if (is_result ? other.op() == Op::Quantize && other.input(0) == value
                  : other.op() == Op::Dequantize && other.output() == value) {
      return onnx::conversion_meaning(other);
    }
  }
  return std::nullopt;
}

/// The compiler merges a clamp into the node before it, and drops the quantization between them.
bool hides_saturation(const sdk::Node& clamp, const Meaning& before, const Meaning& after) {
  const bool is_relu = clamp.op() == Op::Relu;
  const float slack = before.scales[0] + after.scales[0];
  const float low = std::max(after.least(), is_relu ? 0 : clamp.real("min"));
  const float high = is_relu ? after.greatest() : std::min(after.greatest(), clamp.real("max"));
  return low < before.least() - slack || high > before.greatest() + slack;
}

}  // namespace

sdk::Answer check_saturation(sdk::Graph graph, const sdk::Node& node) {
  if (node.op() == Op::Quantize || node.op() == Op::Dequantize) {
    return sdk::accept();
  }
  const auto result = meaning_of(graph, node, node.output(), onnx::output_meaning(node));
  std::set<DType> types;
  if (result) {
    types.insert(result->dtype);
  }
  for (size_t i = 0; i < node.input_count(); ++i) {
    const auto operand = node.has_input(i)
                             ? meaning_of(graph, node, node.input(i), onnx::input_meaning(node, i))
                             : std::nullopt;
    if (!operand) {
      continue;
    }
    types.insert(operand->dtype);
    const bool is_clamp = node.op() == Op::Relu || node.op() == Op::Clip;
    if (is_clamp && result && hides_saturation(node, *operand, *result)) {
      return sdk::decline("the HTP would skip the saturation of this node's operand");
    }
  }
  return types.contains(DType::Int8) && types.contains(DType::UInt8)
             ? sdk::decline("the HTP may not saturate between int8 and uint8")
             : sdk::accept();
}

}  // namespace tenon::npu::qnn

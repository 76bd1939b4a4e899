// Elementwise operators, activations and conversions.
#include <algorithm>
#include <array>
#include <cmath>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;

/// Qualcomm's provider drops a Clip after a product if either bound is outside the result's levels,
/// even if the other is not. A bound a quarter of a level inside them gives the same levels.
void keep_both_bounds(float& low, float& high, const Meaning& levels) {
  const float least = levels.least() + levels.scales[0] / 4;
  const float greatest = levels.greatest() - levels.scales[0] / 4;
  if (low <= high && (low > least || high < greatest)) {
    low = std::clamp(low, least, greatest);
    high = std::clamp(high, least, greatest);
  }
}

Name write_clip(Builder& builder, const Node& node, std::string_view type) {
  float low = node.real("min");
  float high = node.real("max");
  require(low <= high, "its bounds are not in order");
  const bool has_low = low != -INFINITY;
  const bool has_high = high != INFINITY;
  if (!has_low && !has_high) {
    return builder.meaning_of_input(0) ? builder.input(0) : write_copy(builder, node);
  }
  if (const std::optional<Meaning> levels = builder.rounding(); levels && levels->is_uniform()) {
    keep_both_bounds(low, high, *levels);
  }
  // An absent bound of ONNX's Clip is the largest finite number, which would change an infinity.
  const DType dtype = node.is_quantized() ? DType::Float32 : node.output().dtype();
  return builder.add(type,
                     {builder.input(0), builder.scalar(dtype, low), builder.scalar(dtype, high)});
}

Name write_leaky_relu(Builder& builder, const Node& node, std::string_view type) {
  return builder.add(type, {builder.input(0)}, {{"alpha", node.real("alpha")}});
}

Name write_hard_sigmoid(Builder& builder, const Node& node, std::string_view type) {
  const Name x = builder.input(0);
  const float alpha = node.real("alpha");
  const float beta = node.real("beta");
  if (!builder.dialect().misplaces_hard_sigmoid_clip || node.is_quantized()) {
    return builder.add(type, {x}, {{"alpha", alpha}, {"beta", beta}});
  }
  const auto number = [&](double value) { return builder.scalar(node.output().dtype(), value); };
  const Name line = builder.add("Add", {builder.add("Mul", {x, number(alpha)}), number(beta)});
  return builder.add("Clip", {line, number(0), number(1)});
}

Name write_silu(Builder& builder, const Node& /*node*/, std::string_view type) {
  const Name x = builder.input(0);
  return builder.add(type, {x, builder.add("Sigmoid", {x})});
}

Name write_gelu(Builder& builder, const Node& node, std::string_view type) {
  const std::string_view form = node.text("form") == "tanh" ? "tanh" : "none";
  return builder.add(type, {builder.input(0)}, {{"approximate", form}});
}

Name write_prelu(Builder& builder, const Node& node, std::string_view type) {
  require(node.input(0).count() == node.output().count(), "its slope is larger than its input");
  return write_plain(builder, node, type);
}

/// ONNX leaves open what a number becomes in a type that cannot hold it.
Name write_cast(Builder& builder, const Node& node, std::string_view type) {
  const sdk::Value x = node.input(0);
  const DType to = node.output().dtype();
  require(!node.is_quantized(), "it is quantized");
  if (x.dtype() == to) {
    require(!is_byte(to), "it changes nothing");
    return write_copy(builder, node);
  }
  const bool is_wider = !is_float(x.dtype()) && size_of(to) > size_of(x.dtype());
  require(is_float(to) || to == DType::Bool || is_wider,
          "an NPU does not saturate or wrap a number as Cast must");
  // To a compiler the bytes may be a quantized tensor, whose Cast would give the real numbers.
  const bool is_levels = is_byte(x.dtype());
  const DType from = is_levels ? DType::Float32 : x.dtype();
  Name numbers = is_levels ? builder.read(x, Meaning{x.dtype()}) : builder.input(0);
  if (to == DType::Bool) {
    // Vendors convert to a byte, which makes 0 of a fraction.
    return builder.add("Not", {builder.add("Equal", {numbers, builder.scalar(from, 0)})});
  }
  return to == from ? numbers : builder.add(type, {numbers}, {{"to", type_code(to)}});
}

/// The builder converts what this reads or returns.
Name write_conversion(Builder& builder, const Node& node, std::string_view /*type*/) {
  const std::optional<Meaning> meaning = conversion_meaning(node);
  require(node.input(1).dtype() == DType::Float32, "its scale is not float32");
  require(meaning.has_value(),
          "an NPU needs scales that are positive constants and vary along one axis at most");
  const bool is_weights = node.op() == Op::Dequantize && node.input(0).is_constant();
  require(is_weights || meaning->is_uniform(), "an NPU has one scale for each computed tensor");
  const bool is_bias = is_weights && meaning->dtype == DType::Int32 &&
                       std::ranges::count(meaning->zero_points, 0) == std::ssize(meaning->scales);
  require(is_byte(meaning->dtype) || is_bias, "its levels are not of 8 bits");
  return builder.input(0);
}

}  // namespace

Name write_plain(Builder& builder, const Node& node, std::string_view type) {
  std::vector<Name> inputs;
  inputs.reserve(node.input_count());
  for (size_t i = 0; i < node.input_count(); ++i) {
    inputs.push_back(builder.input(i));
  }
  return builder.add(type, std::move(inputs));
}

std::span<const Rule> elementwise_rules() {
  using enum Types;
  static constexpr auto kRules = std::to_array<Rule>({
      {Op::Abs, Numbers, "Abs", write_plain},
      {Op::Neg, Numbers, "Neg", write_plain},
      {Op::Sign, Numbers, "Sign", write_plain},
      {Op::Floor, Floats, "Floor", write_plain},
      {Op::Ceil, Floats, "Ceil", write_plain},
      {Op::Round, Floats, "Round", write_plain},
      {Op::Sqrt, Floats, "Sqrt", write_plain},
      {Op::Exp, Floats, "Exp", write_plain},
      {Op::Log, Floats, "Log", write_plain},
      {Op::Erf, Floats, "Erf", write_plain},
      {Op::Sin, Floats, "Sin", write_plain},
      {Op::Cos, Floats, "Cos", write_plain},
      {Op::Tan, Floats, "Tan", write_plain},
      {Op::Asin, Floats, "Asin", write_plain},
      {Op::Acos, Floats, "Acos", write_plain},
      {Op::Atan, Floats, "Atan", write_plain},
      {Op::Sinh, Floats, "Sinh", write_plain},
      {Op::Cosh, Floats, "Cosh", write_plain},
      {Op::Tanh, Floats, "Tanh", write_plain},
      {Op::Asinh, Floats, "Asinh", write_plain},
      {Op::Acosh, Floats, "Acosh", write_plain},
      {Op::Atanh, Floats, "Atanh", write_plain},
      {Op::Not, Bools, "Not", write_plain},
      {Op::Cast, Any, "Cast", write_cast},
      {Op::Relu, Floats, "Relu", write_plain},
      {Op::Clip, Floats, "Clip", write_clip},
      {Op::LeakyRelu, Floats, "LeakyRelu", write_leaky_relu},
      {Op::Sigmoid, Floats, "Sigmoid", write_plain},
      {Op::HardSigmoid, Floats, "HardSigmoid", write_hard_sigmoid},
      {Op::HardSwish, Floats, "HardSwish", write_plain},
      {Op::Silu, Floats, "Mul", write_silu},
      {Op::Gelu, Floats, "Gelu", write_gelu},
      {Op::Softplus, Floats, "Softplus", write_plain},
      {Op::Add, Numbers, "Add", write_plain},
      {Op::Sub, Numbers, "Sub", write_plain},
      {Op::Mul, Numbers, "Mul", write_plain},
      {Op::Div, Floats, "Div", write_plain},
      {Op::Pow, Floats, "Pow", write_plain},
      {Op::Max, Numbers, "Max", write_plain},
      {Op::Min, Numbers, "Min", write_plain},
      {Op::PRelu, Floats, "PRelu", write_prelu},
      {Op::And, Bools, "And", write_plain},
      {Op::Or, Bools, "Or", write_plain},
      {Op::Xor, Bools, "Xor", write_plain},
      {Op::Equal, Numbers, "Equal", write_plain},
      {Op::Less, Numbers, "Less", write_plain},
      {Op::LessOrEqual, Numbers, "LessOrEqual", write_plain},
      {Op::Where, Numbers, "Where", write_plain},
      {Op::Quantize, Floats, "QuantizeLinear", write_conversion},
      {Op::Dequantize, Any, "DequantizeLinear", write_conversion},
  });
  return kRules;
}

}  // namespace tenon::npu::onnx

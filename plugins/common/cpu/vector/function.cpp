#include "function.hpp"

#include <array>
#include <utility>

namespace tenon::cpu::vector {
namespace {

constexpr auto kWithoutAttributes = std::to_array<std::pair<Op, Function>>({
    {Op::Add, Function::Add},
    {Op::Mul, Function::Mul},
    {Op::Sub, Function::Sub},
    {Op::Div, Function::Div},
    {Op::Max, Function::Max},
    {Op::Min, Function::Min},
    {Op::PRelu, Function::PRelu},
    {Op::Abs, Function::Abs},
    {Op::Neg, Function::Neg},
    {Op::Sign, Function::Sign},
    {Op::Floor, Function::Floor},
    {Op::Ceil, Function::Ceil},
    {Op::Round, Function::Round},
    {Op::Sqrt, Function::Sqrt},
    {Op::Exp, Function::Exp},
    {Op::Log, Function::Log},
    {Op::Erf, Function::Erf},
    {Op::Sin, Function::Sin},
    {Op::Cos, Function::Cos},
    {Op::Tanh, Function::Tanh},
    {Op::Relu, Function::Relu},
    {Op::Sigmoid, Function::Sigmoid},
    {Op::HardSwish, Function::HardSwish},
    {Op::Silu, Function::Silu},
    {Op::Softplus, Function::Softplus},
});

constexpr auto kExponents = std::to_array<std::pair<float, Function>>({
    {2.0F, Function::Square},
    {3.0F, Function::Cube},
    {-1.0F, Function::Reciprocal},
    {0.5F, Function::Root},
    {-0.5F, Function::ReciprocalRoot},
});

std::optional<FunctionCall> find_power(const sdk::Value& exponent) {
  if (is_constant_scalar(exponent) && exponent.dtype() == DType::Float32) {
    for (const auto& [value, function] : kExponents) {
      if (value == *exponent.data<float>()) {
        return FunctionCall{function};
      }
    }
  }
  return std::nullopt;
}

std::optional<FunctionCall> find_cast(DType from, DType to) {
  if (from == DType::Float16 && to == DType::Float32) {
    return FunctionCall{Function::FromHalf};
  }
  if (from == DType::Float32 && to == DType::Float16) {
    return FunctionCall{Function::ToHalf};
  }
  return std::nullopt;
}

std::optional<FunctionCall> find_quantization(const sdk::Node& node) {
  const sdk::Value scale = node.input(1);
  const sdk::Value zero_point = node.input(2);
  if (scale.dtype() != DType::Float32 || size_of(zero_point.dtype()) != 1 || scale.count() != 1 ||
      zero_point.count() != 1) {
    return std::nullopt;
  }
  const bool quantizes = node.op() == Op::Quantize;
  if (!scale.is_constant() || !zero_point.is_constant()) {
    const bool fits = quantizes && zero_point.dtype() == DType::UInt8;
    return fits ? std::optional(FunctionCall{.function = Function::ToUInt8With, .inputs = 3})
                : std::nullopt;
  }
  if (zero_point.dtype() == DType::Int8) {
    return FunctionCall{quantizes ? Function::ToInt8 : Function::FromInt8, *scale.data<float>(),
                        static_cast<float>(*zero_point.data<int8_t>())};
  }
  return FunctionCall{quantizes ? Function::ToUInt8 : Function::FromUInt8, *scale.data<float>(),
                      static_cast<float>(*zero_point.data<uint8_t>())};
}

}  // namespace

std::optional<FunctionCall> find_function(const sdk::Node& node) {
  if (node.is_quantized()) {
    return std::nullopt;
  }
  if (node.op() == Op::Cast) {
    return find_cast(node.input(0).dtype(), node.output().dtype());
  }
  if (node.op() == Op::Quantize || node.op() == Op::Dequantize) {
    return find_quantization(node);
  }
  const DType type = node.output().dtype();
  return type == DType::Float32 || type == DType::Float16 ? find_real_function(node) : std::nullopt;
}

bool is_half_function(const sdk::Node& node) {
  return node.output().dtype() == DType::Float16 && find_real_function(node);
}

std::optional<FunctionCall> find_real_function(const sdk::Node& node) {
  switch (node.op()) {
    case Op::Clip:
      return FunctionCall{Function::Clip, node.real("min"), node.real("max")};
    case Op::LeakyRelu:
      return FunctionCall{Function::LeakyRelu, node.real("alpha")};
    case Op::HardSigmoid:
      return FunctionCall{Function::HardSigmoid, node.real("alpha"), node.real("beta")};
    case Op::Gelu:
      return FunctionCall{node.text("form") == "erf" ? Function::Gelu : Function::GeluTanh};
    case Op::Pow:
      return find_power(node.input(1));
    default:
      break;
  }
  for (const auto& [op, function] : kWithoutAttributes) {
    if (op == node.op()) {
      return FunctionCall{.function = function, .inputs = node.input_count()};
    }
  }
  return std::nullopt;
}

}  // namespace tenon::cpu::vector

// Arithmetic, logic, casts and activations.
#include <array>
#include <limits>

#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <Op op>
Results unary(Call& call) {
  return call.input(0).apply(op);
}

/// Before opset 7, the second operand could be lined up with any axis of the first.
Var second_operand(Call& call) {
  Var b = call.input(1);
  if (call.opset() < 7 && call.flag("broadcast") && call.find("axis") != nullptr) {
    const Var a = call.input(0);
    for (const size_t first = a.axis(call.integer("axis")); first + b.rank() < a.rank();) {
      b = b.unsqueeze(-1);
    }
  }
  return b;
}

template <Op op>
Results binary(Call& call) {
  return elementwise(op, {call.input(0), second_operand(call)});
}

template <Op op>
Results swapped(Call& call) {
  return elementwise(op, {second_operand(call), call.input(0)});
}

Var combine_all(Call& call, Op op) {
  Var result = call.input(0);
  for (const Var operand : call.inputs(1)) {
    result = elementwise(op, {result, operand});
  }
  return result;
}

template <Op op>
Results variadic(Call& call) {
  return combine_all(call, op);
}

Results mean(Call& call) {
  return combine_all(call, Op::Add) / static_cast<double>(call.input_count());
}

Results power(Call& call) {
  const Var base = call.input(0);
  const Var exponent = second_operand(call);
  DType common = base.dtype();
  if (exponent.dtype() != common) {
    const bool needs_fractions = is_float(exponent.dtype()) && !is_float(common);
    common = needs_fractions ? DType::Float64 : base.widened().dtype();
  }
  return elementwise(Op::Pow, {base.cast(common), exponent.cast(common)}).cast(base.dtype());
}

Results mod(Call& call) {
  return elementwise(Op::Mod, {call.input(0), call.input(1)},
                     {attribute::text("sign", call.flag("fmod") ? "dividend" : "divisor")});
}

Results bit_shift(Call& call) {
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return elementwise(Op::Shift, {call.input(0), call.input(1)},
                     {attribute::text("direction", is_left ? "left" : "right")});
}

Results select_elements(Call& call) {
  return where(call.input(0), call.input(1), call.input(2));
}

Results reciprocal(Call& call) {
  const Var x = call.input(0);
  return x.like(1) / x;
}

Results is_nan(Call& call) {
  return is_equal(call.input(0), call.input(0)).apply(Op::Not);
}

Results is_inf(Call& call) {
  const Var x = call.input(0);
  if (!is_float(x.dtype())) {
    throw invalid("the input is {}, but must be a float", name_of(x.dtype()));
  }
  const bool positive = call.flag("detect_positive", true);
  const bool negative = call.flag("detect_negative", true);
  if (positive == negative) {
    return is_equal(x.apply(Op::Abs), x.like(positive ? kInfinity : -1));
  }
  return is_equal(x, x.like(positive ? kInfinity : -kInfinity));
}

Results cast(Call& call) {
  call.allow({"saturate", "round_mode"});  // Only 8-bit floats heed them.
  if (call.node().op == "Cast") {
    return call.input(0).cast(call.dtype("to"));
  }
  const TensorProto* stored = call.item(1).stored;
  return call.input(0).cast(stored != nullptr ? to_dtype(stored->data_type)
                                              : call.input(1).dtype());
}

Results bit_cast(Call& call) {
  return emit(Op::BitCast, {call.input(0)}, {attribute::dtype("to", call.dtype("to"))});
}

/// A bound of Clip as a float, if it is constant and a float holds it exactly.
std::optional<float> constant_bound(Var bound, float fallback) {
  if (!bound) {
    return fallback;
  }
  const std::optional<Tensor> known = bound.builder().constant_of(bound.id());
  if (!known || known->count() != 1) {
    return std::nullopt;
  }
  const auto value = static_cast<float>(known->as_double(0));
  return value == known->as_double(0) ? std::optional(value) : std::nullopt;
}

Results clip(Call& call) {
  Var x = call.input(0);
  const Var lower = call.optional(1);
  const Var upper = call.optional(2);
  const bool has_attributes = call.opset() < 11;
  const auto low =
      constant_bound(lower, has_attributes ? call.real("min", -kInfinity) : -kInfinity);
  const auto high = constant_bound(upper, has_attributes ? call.real("max", kInfinity) : kInfinity);
  if (low && high && (is_float(x.dtype()) || has_attributes)) {
    return emit(Op::Clip, {x}, {attribute::real("min", *low), attribute::real("max", *high)});
  }
  x = lower ? maximum(x, lower.scalar()) : x;
  return upper ? minimum(x, upper.scalar()) : x;
}

Results leaky_relu(Call& call) {
  return emit(Op::LeakyRelu, {call.input(0)},
              {attribute::real("alpha", call.real("alpha", 0.01F))});
}

Results prelu(Call& call) {
  const Var x = call.input(0);
  const Var slope = call.input(1);
  const bool is_per_channel = call.opset() < 7 && slope.rank() == 1 && x.rank() > 1;
  return elementwise(Op::PRelu, {x, is_per_channel ? slope.along(1, x.rank()) : slope});
}

Results hard_sigmoid(Call& call) {
  return emit(Op::HardSigmoid, {call.input(0)},
              {attribute::real("alpha", call.real("alpha", 0.2F)),
               attribute::real("beta", call.real("beta", 0.5F))});
}

Results gelu(Call& call) {
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == "none";
  return emit(Op::Gelu, {call.input(0)}, {attribute::text("form", is_exact ? "erf" : "tanh")});
}

/// gamma * (x < 0 ? alpha * (exp(x / width) - 1) : x)
Var exponential_unit(Var input, double alpha, double gamma, double width) {
  const Var x = input.widened();
  const Var below = times(times(x, 1 / width).apply(Op::Exp) - 1, alpha);
  return times(where(is_less(x, x.like(0)), below, x), gamma).cast(input.dtype());
}

Results elu(Call& call) {
  return exponential_unit(call.input(0), call.real("alpha", 1), 1, 1);
}

Results selu(Call& call) {
  return exponential_unit(call.input(0), call.real("alpha", 1.67326319F),
                          call.real("gamma", 1.05070102F), 1);
}

Results celu(Call& call) {
  const float alpha = call.real("alpha", 1);
  return exponential_unit(call.input(0), alpha, 1, alpha);
}

Results thresholded_relu(Call& call) {
  const Var x = call.input(0);
  return where(is_less(x.like(call.real("alpha", 1)), x), x, x.like(0));
}

Results softsign(Call& call) {
  const Var x = call.input(0);
  return x / (x.apply(Op::Abs) + 1);
}

Results mish(Call& call) {
  const Var x = call.input(0).widened();
  return (x * x.apply(Op::Softplus).apply(Op::Tanh)).cast(call.input(0).dtype());
}

Results swish(Call& call) {
  const Var x = call.input(0);
  const float alpha = call.real("alpha", call.node().domain.empty() ? 1 : 1.702F);
  return alpha == 1 ? x.apply(Op::Silu) : x * (x * alpha).apply(Op::Sigmoid);
}

Results shrink(Call& call) {
  const Var input = call.input(0);
  const Var x = is_float(input.dtype()) ? input : input.cast(DType::Float64);
  const float bias = call.real("bias", 0);
  const float limit = call.real("lambd", 0.5F);
  const Var above = where(is_less(x.like(limit), x), x - bias, x.like(0));
  return where(is_less(x, x.like(-limit)), x + bias, above).cast(input.dtype());
}

Results binarizer(Call& call) {
  const Var x = call.input(0);
  return is_less(x.like(call.real("threshold", 0)), x).cast(x.dtype());
}

constexpr auto kElementwiseRules = std::to_array<Rule>({
    {"Abs", unary<Op::Abs>},
    {"Acos", unary<Op::Acos>},
    {"Acosh", unary<Op::Acosh>},
    {"Add", binary<Op::Add>},
    {"And", binary<Op::And>},
    {"Asin", unary<Op::Asin>},
    {"Asinh", unary<Op::Asinh>},
    {"Atan", unary<Op::Atan>},
    {"Atanh", unary<Op::Atanh>},
    {"BitCast", bit_cast},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<Op::And>},
    {"BitwiseNot", unary<Op::Not>},
    {"BitwiseOr", binary<Op::Or>},
    {"BitwiseXor", binary<Op::Xor>},
    {"Cast", cast},
    {"CastLike", cast},
    {"Ceil", unary<Op::Ceil>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", unary<Op::Cos>},
    {"Cosh", unary<Op::Cosh>},
    {"Div", binary<Op::Div>},
    {"Elu", elu},
    {"Equal", binary<Op::Equal>},
    {"Erf", unary<Op::Erf>},
    {"Exp", unary<Op::Exp>},
    {"Floor", unary<Op::Floor>},
    {"Gelu", gelu},
    {"Greater", swapped<Op::Less>},
    {"GreaterOrEqual", swapped<Op::LessOrEqual>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", unary<Op::HardSwish>},
    {"IsInf", is_inf},
    {"IsNaN", is_nan},
    {"LeakyRelu", leaky_relu},
    {"Less", binary<Op::Less>},
    {"LessOrEqual", binary<Op::LessOrEqual>},
    {"Log", unary<Op::Log>},
    {"Max", variadic<Op::Max>},
    {"Mean", mean},
    {"Min", variadic<Op::Min>},
    {"Mish", mish},
    {"Mod", mod},
    {"Mul", binary<Op::Mul>},
    {"Neg", unary<Op::Neg>},
    {"Not", unary<Op::Not>},
    {"Or", binary<Op::Or>},
    {"PRelu", prelu},
    {"Pow", power},
    {"Reciprocal", reciprocal},
    {"Relu", unary<Op::Relu>},
    {"Round", unary<Op::Round>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary<Op::Sigmoid>},
    {"Sign", unary<Op::Sign>},
    {"Sin", unary<Op::Sin>},
    {"Sinh", unary<Op::Sinh>},
    {"Softplus", unary<Op::Softplus>},
    {"Softsign", softsign},
    {"Sqrt", unary<Op::Sqrt>},
    {"Sub", binary<Op::Sub>},
    {"Sum", variadic<Op::Add>},
    {"Swish", swish},
    {"Tan", unary<Op::Tan>},
    {"Tanh", unary<Op::Tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", select_elements},
    {"Xor", binary<Op::Xor>},
    {"ai.onnx.ml.Binarizer", binarizer},
    {"com.microsoft.Gelu", gelu},
    {"com.microsoft.QuickGelu", swish},
});

}  // namespace

Rules elementwise_rules() {
  return kElementwiseRules;
}

}  // namespace tenon::core::onnx

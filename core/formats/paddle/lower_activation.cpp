// Functions of one element.
#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Op op>
Results unary(Call& call) {
  return call.input().apply(op);
}

/// An integer is whole already.
template <Op op>
Results rounding(Call& call) {
  return is_float(call.input().dtype()) ? call.input().apply(op) : call.input();
}

/// Halves go away from zero, as in Paddle 2. Paddle 3 rounds them to even, and has `decimals`.
Results round(Call& call) {
  const Var x = call.input();
  if (!is_float(x.dtype())) {
    return x;
  }
  const Var nearest = x.apply(Op::Round);
  if (call.operation().settings.contains("decimals")) {
    return nearest;
  }
  return where(is_equal((x - nearest).apply(Op::Abs), x.like(0.5)), x + x.apply(Op::Sign) * 0.5,
               nearest);
}

Results trunc(Call& call) {
  const Var x = call.input();
  return is_float(x.dtype()) ? x.apply(Op::Abs).apply(Op::Floor) * x.apply(Op::Sign) : x;
}

Results reciprocal(Call& call) {
  const Var x = call.input();
  return x.like(1) / (call.type() == "rsqrt" ? x.apply(Op::Sqrt) : x);
}

Results square(Call& call) {
  return call.input() * call.input();
}

Results logarithm(Call& call) {
  const Var x = call.input();
  if (call.type() == "log1p") {
    return (x + 1).apply(Op::Log);
  }
  return x.apply(Op::Log) * (call.type() == "log2" ? std::numbers::log2e : std::numbers::log10e);
}

Results classify(Call& call) {
  const Var x =
      call.input().cast(is_float(call.input().dtype()) ? call.input().dtype() : DType::Float32);
  if (call.type() == "isnan_v2") {
    return is_equal(x, x).apply(Op::Not);
  }
  return elementwise(call.type() == "isinf_v2" ? Op::Equal : Op::Less,
                     {x.apply(Op::Abs), x.like(kInfinity)});
}

Results bounded(Call& call) {
  const Var x = call.input();
  const double most = x.dtype() == DType::Float64 ? kInfinity : std::numeric_limits<float>::max();
  const Var low = call.scalar("min", {"Min"}, x.dtype(), -most);
  const Var high = call.scalar("max", {"Max"}, x.dtype(), most);
  const std::optional<double> known_low = known_number(low);
  const std::optional<double> known_high = known_number(high);
  if (known_low && known_high && x.dtype() == DType::Float32) {
    return clip(x, *known_low, *known_high);
  }
  return minimum(maximum(x, low), high);
}

Results relu6(Call& call) {
  return clip(call.input(), 0, call.real("threshold", 6));
}

Results brelu(Call& call) {
  return clip(call.input(), call.real("t_min", 0), call.real("t_max", 24));
}

Var leaky(Var x, double slope) {
  return emit(Op::LeakyRelu, {x}, {attribute::real("alpha", static_cast<float>(slope))});
}

Results leaky_relu(Call& call) {
  return leaky(call.input(), call.real("alpha", 0.02));
}

Results prelu(Call& call) {
  const Var x = call.input();
  const Var alpha = call.input("Alpha");
  const bool is_last = call.is_channels_last("data_format");
  if (call.choice("mode", {"all", "channel", "element"}) == "element" && alpha.count() != 1) {
    return elementwise(Op::PRelu, {x, alpha});
  }
  return elementwise(
      Op::PRelu,
      {x, alpha.count() == 1 ? alpha.scalar() : alpha.along(x.axis(is_last ? -1 : 1), x.rank())});
}

Results hard_sigmoid(Call& call) {
  return emit(Op::HardSigmoid, {call.input()},
              {attribute::real("alpha", static_cast<float>(call.real("slope", 0.2))),
               attribute::real("beta", static_cast<float>(call.real("offset", 0.5)))});
}

Results hard_swish(Call& call) {
  const Var x = call.input();
  const double threshold = call.real("threshold", 6);
  const double scale = call.real("scale", 6);
  const double offset = call.real("offset", 3);
  return threshold == 6 && scale == 6 && offset == 3 ? x.apply(Op::HardSwish)
                                                     : x * clip(x + offset, 0, threshold) / scale;
}

Results swish(Call& call) {
  const Var x = call.input();
  const double beta = call.real("beta", 1);
  return beta == 1 ? x.apply(Op::Silu) : x * (x * beta).apply(Op::Sigmoid);
}

Var gelu_of(Var x, bool is_approximate) {
  return emit(Op::Gelu, {x}, {attribute::text("form", is_approximate ? "tanh" : "erf")});
}

Results gelu(Call& call) {
  return gelu_of(call.input(), call.flag("approximate"));
}

/// Above the threshold, Paddle takes the function to be x itself. From 20 on, it is so in float32.
Var softplus_of(Var x, double beta, double threshold) {
  const Var y = times(times(x, beta).apply(Op::Softplus), 1 / beta);
  return threshold >= 20 ? y : where(is_less(x.like(threshold), times(x, beta)), x, y);
}

Results softplus(Call& call) {
  return softplus_of(call.input(), call.real("beta", 1), call.real("threshold", 20));
}

Results mish(Call& call) {
  const double threshold = call.real("threshold", call.real("lambda", 20));
  return call.input() * softplus_of(call.input(), 1, threshold).apply(Op::Tanh);
}

Var elu_of(Var x, double alpha, double stretch) {
  return where(is_less(x.like(0), x), x, (times(x, 1 / stretch).apply(Op::Exp) - 1) * alpha);
}

Results elu(Call& call) {
  const double alpha = call.real("alpha", 1);
  return elu_of(call.input(), alpha, call.type() == "celu" ? alpha : 1);
}

Results selu(Call& call) {
  return elu_of(call.input(), call.real("alpha", 1.6732632423543772), 1) *
         call.real("scale", 1.0507009873554805);
}

Results softsign(Call& call) {
  return call.input() / (call.input().apply(Op::Abs) + 1);
}

Results log_sigmoid(Call& call) {
  return call.input().apply(Op::Neg).apply(Op::Softplus).apply(Op::Neg);
}

Results tanh_shrink(Call& call) {
  return call.input() - call.input().apply(Op::Tanh);
}

Results hard_shrink(Call& call) {
  const Var x = call.input();
  return where(is_less(x.like(call.real("threshold", 0.5)), x.apply(Op::Abs)), x, x.like(0));
}

Results soft_shrink(Call& call) {
  const double lambda = call.real("lambda", 0.5);
  return call.input() - clip(call.input(), -lambda, lambda);
}

Results thresholded_relu(Call& call) {
  const Var x = call.input();
  return where(is_less(x.like(call.real("threshold", 1)), x), x, x.like(call.real("value", 0)));
}

Results scaled_tanh(Call& call) {
  return (call.input() * call.real("scale_a", 0.67)).apply(Op::Tanh) * call.real("scale_b", 1.7159);
}

/// As at inference, whatever the file says of training.
Results dropout(Call& call) {
  call.allow({"Seed", "seed", "fix_seed"});
  const double chance = call.real("dropout_prob", 0.5);
  const bool scales =
      call.choice("dropout_implementation", {"downgrade_in_infer", "downscale_in_infer",
                                             "upscale_in_train"}) != "upscale_in_train";
  return scales ? times(call.input(), 1 - chance) : call.input();
}

constexpr auto kActivationRules = std::to_array<Rule>({
    {"abs", unary<Op::Abs>},
    {"acos", unary<Op::Acos>},
    {"acosh", unary<Op::Acosh>},
    {"asin", unary<Op::Asin>},
    {"asinh", unary<Op::Asinh>},
    {"atan", unary<Op::Atan>},
    {"atanh", unary<Op::Atanh>},
    {"bitwise_not", unary<Op::Not>},
    {"brelu", brelu},
    {"ceil", rounding<Op::Ceil>},
    {"clip", bounded},
    {"cos", unary<Op::Cos>},
    {"cosh", unary<Op::Cosh>},
    {"dropout", dropout},
    {"elu celu", elu},
    {"erf", unary<Op::Erf>},
    {"exp", unary<Op::Exp>},
    {"floor", rounding<Op::Floor>},
    {"gelu", gelu},
    {"hard_shrink", hard_shrink},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_swish", hard_swish},
    {"isfinite_v2 isinf_v2 isnan_v2", classify},
    {"leaky_relu", leaky_relu},
    {"log", unary<Op::Log>},
    {"log1p log2 log10", logarithm},
    {"logsigmoid", log_sigmoid},
    {"mish", mish},
    {"prelu", prelu},
    {"reciprocal rsqrt", reciprocal},
    {"relu", unary<Op::Relu>},
    {"relu6", relu6},
    {"round", round},
    {"selu", selu},
    {"sigmoid", unary<Op::Sigmoid>},
    {"sign", unary<Op::Sign>},
    {"sin", unary<Op::Sin>},
    {"sinh", unary<Op::Sinh>},
    {"softplus", softplus},
    {"softshrink", soft_shrink},
    {"softsign", softsign},
    {"sqrt", unary<Op::Sqrt>},
    {"square", square},
    {"stanh", scaled_tanh},
    {"swish silu", swish},
    {"tan", unary<Op::Tan>},
    {"tanh", unary<Op::Tanh>},
    {"tanh_shrink", tanh_shrink},
    {"thresholded_relu", thresholded_relu},
    {"trunc", trunc},
});

}  // namespace

Var clip(Var x, double low, double high) {
  return emit(Op::Clip, {x},
              {attribute::real("min", static_cast<float>(low)),
               attribute::real("max", static_cast<float>(high))});
}

Var fused_activation(Call& call, std::string_view name, Var x) {
  const std::string_view kind = call.choice(name, {"identity", "relu", "sigmoid", "tanh"});
  if (kind == "identity") {
    return x;
  }
  return x.apply(kind == "relu" ? Op::Relu : kind == "tanh" ? Op::Tanh : Op::Sigmoid);
}

Rules activation_rules() {
  return kActivationRules;
}

}  // namespace tenon::core::paddle

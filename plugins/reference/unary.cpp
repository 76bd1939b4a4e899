// Elementwise operators of one operand, activations and Cast.
#include <cmath>
#include <numbers>
#include <type_traits>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

/// The attributes of an activation.
struct Parameters {
  double first = 0;
  double second = 0;
};

template <typename W>
using Function = W (*)(W, Parameters);

/// An empty function leaves the conversion between the two types as all that happens.
template <typename W>
Kernel map(const Node& node, std::type_identity_t<Function<W>> function,
           Parameters parameters = {}) {
  return [=, walk = broadcast_walk(node)](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    const Writer<W> y = call.output<W>();
    walk.in_parallel(call, [&](const Walk::Run& run) {
      Walk::Buffer<W> values = read_run(x, run, 0);
      for (int64_t i = 0; function != nullptr && i < run.count; ++i) {
        values[i] = function(values[i], parameters);
      }
      y.write(run.position, 1, run.count, values.data());
    });
  };
}

template <double (*kFunction)(double)>
double plain(double x, Parameters /*unused*/) {
  return kFunction(x);
}

double hard_swish(double x) {
  return x * hard_sigmoid(x, 1.0 / 6, 0.5);
}

double silu(double x) {
  return x * sigmoid(x);
}

// Both forms are rearranged so that nothing cancels where x is negative.
double gelu_erf(double x) {
  return x / 2 * std::erfc(-x / std::numbers::sqrt2);
}

double gelu_tanh(double x) {
  return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

double softplus(double x) {
  return maximum(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

Function<double> function_without_parameters(const Node& node) {
  switch (node.op()) {
    case Op::Floor:
      return plain<::floor>;
    case Op::Ceil:
      return plain<::ceil>;
    case Op::Round:
      return plain<round_to_even>;
    case Op::Sqrt:
      return plain<::sqrt>;
    case Op::Exp:
      return plain<::exp>;
    case Op::Log:
      return plain<::log>;
    case Op::Erf:
      return plain<::erf>;
    case Op::Sin:
      return plain<::sin>;
    case Op::Cos:
      return plain<::cos>;
    case Op::Tan:
      return plain<::tan>;
    case Op::Asin:
      return plain<::asin>;
    case Op::Acos:
      return plain<::acos>;
    case Op::Atan:
      return plain<::atan>;
    case Op::Sinh:
      return plain<::sinh>;
    case Op::Cosh:
      return plain<::cosh>;
    case Op::Tanh:
      return plain<::tanh>;
    case Op::Asinh:
      return plain<::asinh>;
    case Op::Acosh:
      return plain<::acosh>;
    case Op::Atanh:
      return plain<::atanh>;
    case Op::Sigmoid:
      return plain<sigmoid>;
    case Op::HardSwish:
      return plain<hard_swish>;
    case Op::Silu:
      return plain<silu>;
    case Op::Gelu:
      return node.text("form") == "erf" ? plain<gelu_erf> : plain<gelu_tanh>;
    case Op::Softplus:
      return plain<softplus>;
    default:
      throw_unimplemented(node);
  }
}

Kernel float_kernel(const Node& node) {
  switch (node.op()) {
    case Op::Clip:
      return map<double>(node, [](double x, Parameters p) { return clip(x, p.first, p.second); },
                         {node.real("min"), node.real("max")});
    case Op::LeakyRelu:
      return map<double>(node, [](double x, Parameters p) { return leaky_relu(x, p.first); },
                         {node.real("alpha")});
    case Op::HardSigmoid:
      return map<double>(node,
                         [](double x, Parameters p) { return hard_sigmoid(x, p.first, p.second); },
                         {node.real("alpha"), node.real("beta")});
    default:
      return map<double>(node, function_without_parameters(node));
  }
}

Kernel not_kernel(const Node& node) {
  if (node.input(0).dtype() == DType::Bool) {
    return map<uint64_t>(node, [](uint64_t x, Parameters) { return x ^ 1U; });
  }
  return map<uint64_t>(node, [](uint64_t x, Parameters) { return ~x; });
}

template <typename W>
W absolute(W x, Parameters /*unused*/) {
  if constexpr (std::is_floating_point_v<W>) {
    return std::abs(x);
  }
  return is_negative(x) ? negate(x) : x;
}

template <typename W>
W sign(W x, Parameters /*unused*/) {
  if (x > 0) {
    return 1;
  }
  return is_negative(x) ? negate(W{1}) : x;
}

}  // namespace

Kernel unary_kernel(StepBuilder& /*steps*/, const Node& node) {
  return with_wide_type(node.input(0).dtype(), [&]<typename W>(W) {
    switch (node.op()) {
      case Op::Abs:
        return map<W>(node, absolute<W>);
      case Op::Neg:
        return map<W>(node, [](W x, Parameters) { return negate(x); });
      case Op::Sign:
        return map<W>(node, sign<W>);
      case Op::Relu:
        return map<W>(node, [](W x, Parameters) { return maximum(x, W{0}); });
      case Op::Cast:
        return map<W>(node, nullptr);
      case Op::Not:
        return not_kernel(node);
      default:
        return float_kernel(node);
    }
  });
}

}  // namespace tenon::reference

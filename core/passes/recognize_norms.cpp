// The scale and bias that follow a normalisation are left to fold_batch_norm.
#include "passes/matching.hpp"
#include "passes/passes.hpp"
#include "passes/polynomial_form.hpp"

namespace tenon::core {
namespace {

/// The value of which `mean` is the mean over the last axis.
std::optional<ValueId> averaged(const Graph& graph, ValueId mean) {
  const Node* node = graph.producer(mean, Op::ReduceMean);
  const Dims last{static_cast<int64_t>(graph.values[mean].shape.size()) - 1};
  return node != nullptr && node->integers("axes") == last ? std::optional(node->inputs[0])
                                                           : std::nullopt;
}

/// The value whose square root `root` is, or with `is_inverse` the reciprocal of that.
std::optional<ValueId> radicand(const Graph& graph, ValueId root, bool is_inverse) {
  if (const Node* power = graph.producer(root, Op::Pow)) {
    const bool matches = scalar_of(graph, power->inputs[1]) == (is_inverse ? -0.5 : 0.5);
    return matches ? std::optional(power->inputs[0]) : std::nullopt;
  }
  if (is_inverse) {
    const Node* division = graph.producer(root, Op::Div);
    const bool matches = division != nullptr && scalar_of(graph, division->inputs[0]) == 1.0;
    return matches ? radicand(graph, division->inputs[1], false) : std::nullopt;
  }
  const Node* node = graph.producer(root, Op::Sqrt);
  return node != nullptr ? std::optional(node->inputs[0]) : std::nullopt;
}

bool is_square_of(const Graph& graph, ValueId square, ValueId x) {
  const std::optional<PolynomialForm> form = expand(graph, square, x, kNoValue);
  return form && form->is_near({{{{0, 0, 1, 0}, {}}}}, DType::Float64);
}

/// The value of which x is the difference from its own mean.
std::optional<ValueId> uncentered(const Graph& graph, ValueId x) {
  const Node* node = graph.producer(x, Op::Sub);
  const bool matches = node != nullptr && averaged(graph, node->inputs[1]) == node->inputs[0];
  return matches ? std::optional(node->inputs[0]) : std::nullopt;
}

/// Whether `value` is mean(x^2). Keras subtracts mean(x)^2 from that and clamps it, which for a
/// centered x only corrects rounding.
bool is_mean_square(const Graph& graph, ValueId value, ValueId x) {
  if (const Node* clamp = graph.producer(value, Op::Max);
      clamp != nullptr && scalar_of(graph, clamp->inputs[1]) == 0.0) {
    value = clamp->inputs[0];
  }
  if (const Node* correction = graph.producer(value, Op::Sub);
      correction != nullptr && uncentered(graph, x)) {
    for (const ValueId mean : arithmetic_sources(graph, correction->inputs[1])) {
      if (averaged(graph, mean) == x && is_square_of(graph, correction->inputs[1], mean)) {
        value = correction->inputs[0];
      }
    }
  }
  const std::optional<ValueId> squares = averaged(graph, value);
  return squares && is_square_of(graph, *squares, x);
}

/// The epsilon, if `sum` is mean(x^2) + epsilon.
std::optional<double> epsilon_of(const Graph& graph, ValueId sum, ValueId x) {
  const Node* addition = graph.producer(sum, Op::Add);
  for (size_t side = 0; addition != nullptr && side < 2; ++side) {
    if (is_mean_square(graph, addition->inputs[side], x)) {
      return scalar_of(graph, addition->inputs[1 - side]);
    }
  }
  return std::nullopt;
}

std::optional<ValueId> recognize(Rewriter& rewriter, ValueId x, ValueId root, bool is_inverse) {
  const Graph& graph = rewriter.source();
  const std::optional<ValueId> sum = radicand(graph, root, is_inverse);
  const std::optional<double> epsilon = sum ? epsilon_of(graph, *sum, x) : std::nullopt;
  if (!epsilon || static_cast<float>(*epsilon) != *epsilon) {
    return std::nullopt;
  }
  const std::optional<ValueId> original = uncentered(graph, x);
  return rewriter.add(original ? Op::LayerNorm : Op::RmsNorm, {rewriter.map(original.value_or(x))},
                      {attribute::real("epsilon", static_cast<float>(*epsilon))});
}

/// The other operand, if `value` is the result of a commutative `op` that has `operand`.
std::optional<ValueId> partner(const Graph& graph, ValueId value, Op op, ValueId operand) {
  const Node* node = graph.producer(value, op);
  if (node == nullptr || (node->inputs[0] != operand && node->inputs[1] != operand)) {
    return std::nullopt;
  }
  return node->inputs[node->inputs[0] == operand ? 1 : 0];
}

/// Recognises x * gain, where `gain` is the inverse deviation, perhaps times a scale.
std::optional<ValueId> recognize_product(Rewriter& rewriter, ValueId x, ValueId gain) {
  std::optional<ValueId> found = recognize(rewriter, x, gain, true);
  const Node* scaling = rewriter.source().producer(gain, Op::Mul);
  for (size_t side = 0; scaling != nullptr && side < 2 && !found; ++side) {
    found = recognize(rewriter, x, scaling->inputs[side], true);
    if (found) {
      found = rewriter.add(Op::Mul, {*found, rewriter.map(scaling->inputs[1 - side])});
    }
  }
  return found;
}

/// TensorFlow writes x * gain + (bias - mean * gain). `centered` maps x to x - mean.
std::optional<ValueId> recognize_expanded(Rewriter& rewriter, ValueId scaled, ValueId shift,
                                          const std::vector<ValueId>& centered) {
  const Graph& graph = rewriter.source();
  const Node* difference = graph.producer(shift, Op::Sub);
  const Node* product = graph.producer(scaled, Op::Mul);
  for (size_t side = 0; difference != nullptr && product != nullptr && side < 2; ++side) {
    const ValueId x = product->inputs[side];
    const ValueId gain = product->inputs[1 - side];
    const std::optional<ValueId> mean = partner(graph, difference->inputs[1], Op::Mul, gain);
    if (!mean || averaged(graph, *mean) != x || centered[x] == kNoValue) {
      continue;
    }
    if (const std::optional<ValueId> found = recognize_product(rewriter, centered[x], gain)) {
      return rewriter.add(Op::Add, {*found, rewriter.map(difference->inputs[0])});
    }
  }
  return std::nullopt;
}

}  // namespace

void recognize_norms(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  std::vector<ValueId> centered(graph.values.size(), kNoValue);
  replace_or_copy(rewriter, [&](const Node& node) -> std::optional<ValueId> {
    if (uncentered(graph, node.outputs[0])) {
      centered[node.inputs[0]] = node.outputs[0];
    }
    if (node.op == Op::Div) {
      return recognize(rewriter, node.inputs[0], node.inputs[1], false);
    }
    std::optional<ValueId> found;
    for (size_t side = 0; side < 2 && !found; ++side) {
      if (node.op == Op::Mul) {
        found = recognize_product(rewriter, node.inputs[side], node.inputs[1 - side]);
      } else if (node.op == Op::Add) {
        found = recognize_expanded(rewriter, node.inputs[side], node.inputs[1 - side], centered);
      }
    }
    return found;
  });
}

}  // namespace tenon::core

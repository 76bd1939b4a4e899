#include "graph/decompositions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace tenon::core {
namespace {

/// A composite being written out. 16-bit floats are widened round it, as its meaning requires.
class Parts {
 public:
  Parts(Builder& builder, const Node& composite, std::span<const ValueId> inputs)
      : node(composite), builder_(builder), inputs_(inputs), dtype_(builder.dtype(inputs[0])) {
    if (dtype_ == DType::Float16 || dtype_ == DType::BFloat16) {
      dtype_ = DType::Float32;
    }
    x = input(0);
  }

  bool has(size_t index) const { return index < inputs_.size() && inputs_[index] != kNoValue; }
  ValueId input(size_t index) const { return builder_.cast(inputs_[index], dtype_); }
  ValueId condition(size_t index) const { return inputs_[index]; }
  ValueId number(double value) const { return builder_.scalar(value, dtype_); }

  template <typename... Values>
  ValueId operator()(Op op, Values... operands) const {
    return builder_.elementwise(op, {operands...});
  }

  ValueId reduce(Op op, ValueId value, const Dim& axis) const {
    return builder_.add(op, {value}, {attribute::integers("axes", {axis})});
  }

  Dim last_axis() const { return static_cast<int64_t>(builder_.rank(x)) - 1; }
  ValueId mean_of_last_axis(ValueId value) const {
    return reduce(Op::ReduceMean, value, last_axis());
  }

  ValueId product(ValueId a, ValueId b, bool transposes_b) const {
    return builder_.add(
        Op::MatMul, {a, b},
        {attribute::flag("transpose_a", false), attribute::flag("transpose_b", transposes_b)});
  }

  ValueId ramp(double alpha, double beta) const {
    const ValueId line = (*this)(Op::Add, (*this)(Op::Mul, x, number(alpha)), number(beta));
    return builder_.add(Op::Clip, {line}, {attribute::real("min", 0), attribute::real("max", 1)});
  }

  const Node& node;
  ValueId x;

 private:
  Builder& builder_;
  std::span<const ValueId> inputs_;
  DType dtype_;
};

ValueId rectify(const Parts& p, ValueId slope) {
  return p(Op::Where, p(Op::Less, p.x, p.number(0)), p(Op::Mul, p.x, slope), p.x);
}

ValueId leaky_relu(const Parts& p) {
  return rectify(p, p.number(p.node.real("alpha")));
}

ValueId prelu(const Parts& p) {
  return rectify(p, p.input(1));
}

ValueId hard_sigmoid(const Parts& p) {
  return p.ramp(p.node.real("alpha"), p.node.real("beta"));
}

ValueId hard_swish(const Parts& p) {
  return p(Op::Mul, p.x, p.ramp(1.0 / 6, 0.5));
}

ValueId silu(const Parts& p) {
  return p(Op::Mul, p.x, p(Op::Sigmoid, p.x));
}

ValueId gelu(const Parts& p) {
  ValueId curve = kNoValue;
  if (p.node.text("form") == "erf") {
    curve = p(Op::Erf, p(Op::Mul, p.x, p.number(1 / std::numbers::sqrt2)));
  } else {
    const ValueId cube = p(Op::Mul, p(Op::Mul, p.x, p.x), p.x);
    const ValueId sum = p(Op::Add, p(Op::Mul, cube, p.number(0.044715)), p.x);
    curve = p(Op::Tanh, p(Op::Mul, sum, p.number(std::sqrt(2 / std::numbers::pi))));
  }
  const ValueId gate = p(Op::Mul, p(Op::Add, curve, p.number(1)), p.number(0.5));
  return p(Op::Mul, p.x, gate);
}

ValueId softmax_of(const Parts& p, ValueId x, const Dim& axis) {
  const ValueId shifted = p(Op::Sub, x, p.reduce(Op::ReduceMax, x, axis));
  const ValueId powers = p(Op::Exp, shifted);
  const ValueId sum = p.reduce(Op::ReduceSum, powers, axis);
  return p.node.op == Op::LogSoftmax ? p(Op::Sub, shifted, p(Op::Log, sum))
                                     : p(Op::Div, powers, sum);
}

ValueId softmax(const Parts& p) {
  return softmax_of(p, p.x, p.node.integer("axis"));
}

ValueId attention(const Parts& p) {
  ValueId scores = p(Op::Mul, p.product(p.x, p.input(1), true), p.number(p.node.real("scale")));
  scores = p.has(4) ? p(Op::Where, p.condition(4), scores, p.input(5)) : scores;
  scores = p.has(3) ? p(Op::Add, scores, p.input(3)) : scores;
  ValueId weights = softmax_of(p, scores, p.last_axis());
  if (p.node.flag("zero_nans")) {
    weights = p(Op::Where, p(Op::Equal, weights, weights), weights, p.number(0));
  }
  return p.product(weights, p.input(2), false);
}

ValueId normalize(const Parts& p) {
  const ValueId x = p.node.op == Op::LayerNorm ? p(Op::Sub, p.x, p.mean_of_last_axis(p.x)) : p.x;
  const ValueId mean_square = p.mean_of_last_axis(p(Op::Mul, x, x));
  const ValueId deviation = p(Op::Sqrt, p(Op::Add, mean_square, p.number(p.node.real("epsilon"))));
  ValueId y = p(Op::Div, x, deviation);
  y = p.has(1) ? p(Op::Mul, y, p.input(1)) : y;
  return p.has(2) ? p(Op::Add, y, p.input(2)) : y;
}

ValueId integer_product(Builder& builder, const Node& node, std::span<const ValueId> inputs) {
  const bool is_conv = node.op == Op::IntegerConv;
  std::vector<ValueId> factors;
  for (size_t i = 0; i < 2; ++i) {
    ValueId factor = builder.cast(inputs[i], DType::Int32);
    if (const ValueId zero = inputs[2 + i]; zero != kNoValue) {
      Shape shape(builder.rank(factor), 1);
      const size_t columns = is_conv ? 0 : shape.size() - (node.flag("transpose_b") ? 2 : 1);
      shape[columns] = product(builder.shape(zero));
      factor =
          builder.add(Op::Sub, {factor, builder.reshape(builder.cast(zero, DType::Int32), shape)});
    }
    factors.push_back(factor);
  }
  return builder.add(is_conv ? Op::Conv : Op::MatMul, std::move(factors), node.attributes);
}

using Decomposition = std::pair<Op, ValueId (*)(const Parts&)>;

constexpr std::array<Decomposition, 11> kDecompositions{{
    {Op::LeakyRelu, leaky_relu},
    {Op::PRelu, prelu},
    {Op::HardSigmoid, hard_sigmoid},
    {Op::HardSwish, hard_swish},
    {Op::Silu, silu},
    {Op::Gelu, gelu},
    {Op::Softmax, softmax},
    {Op::LogSoftmax, softmax},
    {Op::LayerNorm, normalize},
    {Op::RmsNorm, normalize},
    {Op::Attention, attention},
}};

}  // namespace

bool is_integer_product(Op op) {
  return op == Op::IntegerMatMul || op == Op::IntegerConv;
}

bool is_composite(Op op) {
  return is_integer_product(op) ||
         std::ranges::count(kDecompositions, op, &Decomposition::first) != 0;
}

ValueId decompose(Builder& builder, const Node& node, std::span<const ValueId> inputs) {
  if (is_integer_product(node.op)) {
    return integer_product(builder, node, inputs);
  }
  const auto* entry = std::ranges::find(kDecompositions, node.op, &Decomposition::first);
  return builder.cast(entry->second(Parts(builder, node, inputs)), builder.dtype(inputs[0]));
}

}  // namespace tenon::core

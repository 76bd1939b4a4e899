#include "passes/matching.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace tenon::core {
namespace {

/// Whether a constant has extent 1 in all but its last `axes` axes.
bool is_constant_block(const Value& value, size_t axes) {
  return value.constant && product(std::span(value.shape).first(value.shape.size() - axes)) == 1;
}

const Node* product_with_weights(const Graph& graph, ValueId value) {
  const Node* node = graph.producer(value, Op::MatMul);
  const bool matches = node != nullptr && !node->flag("transpose_a") &&
                       is_constant_block(graph.values[node->inputs[1]], 2);
  return matches ? node : nullptr;
}

}  // namespace

std::optional<Scaled> as_scaled(const Graph& graph, ValueId value) {
  // Paddle's `scale` operator has a bias, which is exported even when it is 0.
  if (const Node* sum = graph.producer(value, Op::Add);
      sum != nullptr && scalar_of(graph, sum->inputs[1]) == 0.0) {
    return Scaled{sum->inputs[0], 1};
  }
  const Node* division = graph.producer(value, Op::Div);
  const Node* node = division != nullptr ? division : graph.producer(value, Op::Mul);
  if (node == nullptr || !is_float(graph.values[value].dtype)) {
    return std::nullopt;
  }
  for (size_t side = division != nullptr ? 1 : 0; side < 2; ++side) {
    const double constant = scalar_of(graph, node->inputs[side]).value_or(0);
    if (std::isnormal(constant)) {
      return Scaled{node->inputs[1 - side], division != nullptr ? 1 / constant : constant};
    }
  }
  return std::nullopt;
}

std::optional<Projection> as_projection(const Graph& graph, std::span<const uint32_t> readers,
                                        ValueId value) {
  if (const Node* node = product_with_weights(graph, value)) {
    return Projection{node, nullptr, kNoValue};
  }
  const Node* addition = graph.producer(value, Op::Add);
  for (size_t side = 0; addition != nullptr && side < 2; ++side) {
    const ValueId result = addition->inputs[side];
    const ValueId bias = addition->inputs[1 - side];
    const Node* node = product_with_weights(graph, result);
    if (node != nullptr && readers[result] == 1 && is_constant_block(graph.values[bias], 1) &&
        graph.values[bias].shape.back() == graph.values[result].shape.back()) {
      return Projection{node, addition, bias};
    }
  }
  return std::nullopt;
}

ValueId swap_last_axes(Builder& builder, ValueId value) {
  Extents permutation(builder.rank(value));
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation.back(), permutation[permutation.size() - 2]);
  return builder.transpose(value, permutation);
}

}  // namespace tenon::core

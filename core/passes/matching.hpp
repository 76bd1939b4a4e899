// What the passes that look for patterns share.
#pragma once

#include <optional>
#include <vector>

#include "graph/rewriter.hpp"

namespace tenon::core {

/// The value of a constant with one element.
inline std::optional<double> scalar_of(const Graph& graph, ValueId value) {
  const std::optional<Tensor>& constant = graph.values[value].constant;
  return constant && constant->count() == 1 ? std::optional(constant->as_double(0)) : std::nullopt;
}

inline bool pads_with_zeros(const Graph& graph, const Node& pad) {
  return pad.text("mode") == "constant" &&
         (pad.inputs[1] == kNoValue || scalar_of(graph, pad.inputs[1]) == 0.0);
}

/// A value times a constant.
struct Scaled {
  ValueId value;
  double factor;
};

/// What `value` is, if it is a Mul or Div by a finite, nonzero scalar, or an Add of 0.
std::optional<Scaled> as_scaled(const Graph& graph, ValueId value);

/// A MatMul with constant weights that are one matrix, and the constant bias added to it, if any.
struct Projection {
  const Node* product;
  const Node* addition;  ///< Or null.
  ValueId bias;          ///< One entry a column, or kNoValue.
};

/// What `value` is the result of, if nothing else reads the product.
std::optional<Projection> as_projection(const Graph& graph, std::span<const uint32_t> readers,
                                        ValueId value);

/// Swaps the last two axes.
ValueId swap_last_axes(Builder& builder, ValueId value);

/// Copies each node, unless replace(node) adds something in place of its one result and returns it.
/// What a pattern leaves behind goes if nothing else reads it, so a shared value keeps its meaning.
template <typename Replace>
void replace_or_copy(Rewriter& rewriter, const Replace& replace) {
  for (const Node& node : rewriter.source().nodes) {
    rewriter.set_node_name(node.name);
    if (const std::optional<ValueId> result = replace(node)) {
      rewriter.replace(node.outputs[0], *result);
    } else {
      rewriter.copy(node);
    }
  }
}

}  // namespace tenon::core

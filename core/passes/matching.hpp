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

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/evaluator.hpp"
#include "graph/graph.hpp"

namespace tenon::core {

/// What placement decides about: each node of a graph, and after them, for each of its values, the
/// transposes and copies of that value.
using Subject = uint32_t;

inline size_t subject_count(const Graph& graph) {
  return graph.nodes.size() + graph.values.size();
}

/// The node itself, or a value's producer, which may be kNoNode.
inline NodeId node_of(const Graph& graph, Subject subject) {
  const size_t nodes = graph.nodes.size();
  return subject < nodes ? subject : graph.values[subject - nodes].producer;
}

struct Choice {
  uint32_t backend = 0;  ///< The first in order of preference that has not refused.
  bool is_decomposed = false;
  bool is_dequantized = false;  ///< A quantized node runs in float32, between conversions.

  bool operator==(const Choice&) const = default;
};

struct Origin {
  Subject subject;
  uint32_t backend;
  bool is_dequantized;  ///< As the subject's Choice says.
  bool is_for_value;    ///< Whether the subject is a value rather than a node.
};

/// A graph as its backends will get it: in their layouts, with the composites and quantized nodes
/// that they refused written out, and with outputs that are distinct results of nodes other than
/// Sizes.
struct Lowering {
  Graph graph;
  std::vector<Origin> origins;  ///< By node.
};

/// `layouts` holds each backend's TENON_LAYOUT_*.
Lowering lower(const Graph& graph, std::span<const Choice> choices,
               std::span<const uint32_t> layouts, Evaluator& evaluator);

}  // namespace tenon::core

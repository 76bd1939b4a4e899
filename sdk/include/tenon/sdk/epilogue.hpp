// Finds the chains of nodes that a plugin may run as one step, such as a Conv and its epilogue of
// elementwise operations.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <tenon/sdk/graph.hpp>

namespace tenon::sdk {

/// A head and the nodes after it. Each of those is the only reader of the result before it, which
/// is no output of the graph, and so need not be stored.
using Chain = std::vector<Node>;

/// Knows which values can vanish inside a step.
class SoleReaders {
 public:
  explicit SoleReaders(Graph graph) : graph_(graph), readers_(graph.value_count(), kNone) {
    for (uint32_t index = 0; index < graph.node_count(); ++index) {
      const Node node = graph.node(index);
      for (size_t i = 0; i < node.input_count(); ++i) {
        if (node.has_input(i)) {
          uint32_t& reader = readers_[node.input(i).index()];
          reader = reader == kNone || reader == index ? index : kSeveral;
        }
      }
    }
    for (const uint32_t output : graph.outputs()) {
      readers_[output] = kSeveral;
    }
  }

  /// The one node that reads `value`, perhaps twice. None for an output of the graph.
  std::optional<Node> of(const Value& value) const {
    const uint32_t reader = readers_[value.index()];
    return reader < kSeveral ? std::optional(graph_.node(reader)) : std::nullopt;
  }

 private:
  static constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();
  static constexpr uint32_t kSeveral = kNone - 1;

  Graph graph_;
  std::vector<uint32_t> readers_;
};

/// Puts each node in one chain, and returns the chains in an order in which they can run. A chain
/// grows while `extends(chain, next)` says that the plugin can add `next` to its step; without
/// `fuse`, none does.
///
/// A chain runs in the place of its last node, so all its operands exist by then, even those that
/// the graph computes after its head.
template <typename Extends>
std::vector<Chain> match_chains(Graph graph, bool fuse, const Extends& extends) {
  const SoleReaders readers(graph);
  std::vector<Chain> by_last_node(graph.node_count());
  std::vector<bool> taken(graph.node_count());
  for (uint32_t index = 0; index < graph.node_count(); ++index) {
    if (taken[index]) {
      continue;
    }
    Chain chain{graph.node(index)};
    while (fuse && chain.back().output_count() == 1) {
      const std::optional<Node> next = readers.of(chain.back().output());
      if (!next || taken[next->index()] || !extends(std::span<const Node>(chain), *next)) {
        break;
      }
      taken[next->index()] = true;
      chain.push_back(*next);
    }
    const uint32_t last = chain.back().index();
    by_last_node[last] = std::move(chain);
  }
  std::erase_if(by_last_node, [](const Chain& chain) { return chain.empty(); });
  return by_last_node;
}

/// Which of a node's one or two inputs is `running`, the result of the node before it in a chain.
inline size_t chained_input(const Node& node, const Value& running) {
  return node.input(0) == running ? 0 : 1;
}

/// The other input of such a node. None if it reads only `running`.
inline std::optional<Value> side_operand(const Node& node, const Value& running) {
  const size_t other = 1 - chained_input(node, running);
  if (!node.has_input(other) || node.input(other) == running) {
    return std::nullopt;
  }
  return node.input(other);
}

}  // namespace tenon::sdk

#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// Nodes that one backend compiles together.
struct Partition {
  uint32_t backend;
  std::vector<NodeId> nodes;
  std::vector<ValueId> outputs;  ///< The results that another partition or the graph's user reads.
};

/// Groups all nodes but Sizes into few partitions, each of which reads only from earlier ones.
/// `backends` is by node.
std::vector<Partition> form_partitions(const Graph& graph, std::span<const uint32_t> backends);

}  // namespace tenon::core

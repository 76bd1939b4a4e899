#pragma once

#include <vector>

#include "schedule/lowering.hpp"

namespace tenon::core {

/// Nodes that one backend compiles together.
struct Partition {
  uint32_t backend;
  std::vector<NodeId> nodes;
  std::vector<ValueId> outputs;  ///< The results that another partition or the graph's user reads.
};

/// Groups all nodes but Sizes into few partitions, each of which reads only from earlier ones.
std::vector<Partition> form_partitions(const Lowering& lowering);

}  // namespace tenon::core

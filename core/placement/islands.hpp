#pragma once

#include <string>
#include <vector>

#include "schedule/backend_list.hpp"
#include "schedule/plan.hpp"

namespace tenon::core {

struct Island {
  std::vector<NodeId> nodes;  ///< Those that should move, in the lowered graph.
  std::string reason;
};

/// The partitions on NPUs that a CPU plugin would finish sooner than the NPU could be called and
/// fed. An NPU's largest partition is never among them, since the app asked for that backend.
std::vector<Island> find_small_islands(const Placement& placement, const BoundGraph& bound,
                                       const BackendList& backends);

}  // namespace tenon::core

#include "placement/islands.hpp"

#include <algorithm>

#include <tenon/sdk/cost.hpp>

namespace tenon::core {
namespace {

// They do not depend on this machine, so that a model that is compiled for another gets the same
// partitions there.
constexpr sdk::Speed kCpu{30, 10};
constexpr double kCallUs = 100;
constexpr double kBytesPerUs = 4000;

struct Candidate {
  const Partition* partition;
  double cpu_us = 0;
  double overhead_us = kCallUs;
};

Candidate weigh(const Partition& partition, const BoundGraph& bound) {
  Candidate candidate{&partition};
  const GraphView view(bound, partition.nodes, partition.outputs);
  for (uint32_t i = 0; i < partition.nodes.size(); ++i) {
    candidate.cpu_us += kCpu.cost_us({view.graph(), i});
  }
  for (const auto* values : {&view.inputs(), &partition.outputs}) {
    for (const ValueId value : *values) {
      candidate.overhead_us += static_cast<double>(bound.bytes(value)) / kBytesPerUs;
    }
  }
  return candidate;
}

/// A value's transposes go only if nothing else is left, as other partitions may need them.
std::vector<NodeId> movable_nodes(const Partition& partition, const Lowering& lowering) {
  std::vector<NodeId> nodes = partition.nodes;
  std::erase_if(nodes, [&](NodeId id) { return lowering.origins[id].is_for_value; });
  return nodes.empty() ? partition.nodes : nodes;
}

/// A plugin with no programs to save is likely a vendor's first draft, which should get all that it
/// takes.
bool is_compiled_npu(const Backend& backend) {
  return backend.device().device_class == TENON_CLASS_NPU &&
         backend.plugin().table().export_program != nullptr;
}

bool is_followed_by_cpu(const BackendList& backends, size_t index) {
  while (++index < backends.size()) {
    if (backends[index].device().device_class == TENON_CLASS_CPU &&
        &backends[index] != &backends.reference()) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Island> find_small_islands(const Placement& placement, const BoundGraph& bound,
                                       const BackendList& backends) {
  std::vector<Island> islands;
  for (uint32_t index = 0; index < backends.size(); ++index) {
    if (!is_compiled_npu(backends[index]) || !is_followed_by_cpu(backends, index)) {
      continue;
    }
    std::vector<Candidate> candidates;
    for (const Partition& partition : placement.partitions) {
      if (partition.backend == index) {
        candidates.push_back(weigh(partition, bound));
      }
    }
    const auto largest = std::ranges::max_element(candidates, {}, &Candidate::cpu_us);
    for (const Candidate& candidate : candidates) {
      if (&candidate != &*largest && candidate.cpu_us < candidate.overhead_us) {
        islands.push_back({movable_nodes(*candidate.partition, placement.lowering),
                           "it would be in an island too small to repay its transfers"});
      }
    }
  }
  return islands;
}

}  // namespace tenon::core

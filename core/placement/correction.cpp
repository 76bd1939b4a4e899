#include "placement/correction.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace tenon::core {
namespace {

/// The time of a smaller transfer is mostly latency.
constexpr double kTellingBytes = 64 << 10;

using NodeTimes = std::map<NodeId, double>;

/// Sums over one backend's partitions in a trial.
struct Observation {
  double partitions = 0;
  double us = 0;
  double bytes = 0;
  double transfer_us = 0;
  NodeTimes kernel_us;  ///< With every node that ran. Zeros unless the plugin times its steps.
};

double sum_of(const NodeTimes& times) {
  double us = 0;
  for (const auto& [node, each] : times) {
    us += each;
  }
  return us;
}

class Observer {
 public:
  Observer(const Graph& graph, const Plan& plan, size_t partition, const Tariff& tariff)
      : graph_(graph),
        plan_(plan),
        partition_(plan.placement->partitions[partition]),
        compiled_(plan.partitions[partition]),
        tariff_(tariff) {}

  void add_to(Observation& seen, const PartitionRun& run, const Backend& backend) const {
    ++seen.partitions;
    seen.us += run.us;
    for (const auto* operands : {&compiled_.inputs, &partition_.outputs}) {
      for (const ValueId value : *operands) {
        seen.bytes += static_cast<double>(plan_.bound->bytes(value));
      }
    }
    for (uint32_t index = 0; index < partition_.nodes.size(); ++index) {
      share(0, {&index, 1}, seen.kernel_us);
    }
    const auto steps = backend.describe(compiled_.program).value_or(std::vector<StepDescription>());
    for (const tenon_event& event : run.events) {
      const double us = static_cast<double>(event.duration_ns) / 1000;
      if (event.kind == TENON_EVENT_TRANSFER) {
        seen.transfer_us += us;
      } else if (event.kind == TENON_EVENT_KERNEL && event.step < steps.size()) {
        share(us, steps[event.step].nodes, seen.kernel_us);
      }
    }
  }

 private:
  /// The nodes of a fused step share its time as their costs do.
  void share(double us, std::span<const uint32_t> indices, NodeTimes& times) const {
    constexpr double kLeastUs = 1e-3;
    NodeTimes weights;
    for (const uint32_t index : indices) {
      if (index >= partition_.nodes.size()) {
        continue;
      }
      const Origin& origin = plan_.placement->lowering.origins[partition_.nodes[index]];
      if (const NodeId id = node_of(graph_, origin.subject); id != kNoNode && tariff_.takes(id)) {
        weights[id] = tariff_.node_us[id] + kLeastUs;
      }
    }
    const double total = sum_of(weights);
    for (const auto& [id, weight] : weights) {
      times[id] += us * weight / total;
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  const Partition& partition_;
  const CompiledPartition& compiled_;
  const Tariff& tariff_;
};

/// Nodes that did not run are taken to be as far from their costs as those that did.
void set_node_times(Tariff& tariff, const NodeTimes& times, double scale) {
  double believed_us = 0;
  double seen_us = 0;
  for (const auto& [id, us] : times) {
    if (!tariff.is_measured[id]) {
      believed_us += tariff.node_us[id];
      seen_us += us * scale;
    }
    tariff.node_us[id] = us * scale;
    tariff.is_measured[id] = true;
  }
  for (NodeId id = 0; id < tariff.node_us.size() && !tariff.has_run && believed_us > 0; ++id) {
    if (!tariff.is_measured[id] && tariff.takes(id)) {
      tariff.node_us[id] *= seen_us / believed_us;
    }
  }
}

void correct(Tariff& tariff, Observation& seen) {
  if (seen.transfer_us > 0 && seen.bytes >= kTellingBytes) {
    tariff.byte_us = std::min(seen.transfer_us, seen.us) / seen.bytes;
  }
  if (tariff.byte_us * seen.bytes > seen.us) {
    tariff.byte_us = seen.us / seen.bytes / 2;
  }
  const double own_us = seen.us - tariff.byte_us * seen.bytes;

  // Without events only the sum is known. If these nodes have been timed before, what is new is the
  // number of partitions; otherwise it is the nodes.
  bool are_nodes_known = sum_of(seen.kernel_us) > 0;
  if (!are_nodes_known) {
    are_nodes_known = true;
    for (auto& [id, us] : seen.kernel_us) {
      us = tariff.node_us[id];
      are_nodes_known &= tariff.is_measured[id];
    }
  }
  const double kernels_us = sum_of(seen.kernel_us);
  const double nodes_us =
      are_nodes_known ? std::min(kernels_us, own_us)
                      : std::max(own_us - tariff.partition_us * seen.partitions, own_us / 2);
  set_node_times(tariff, seen.kernel_us, kernels_us > 0 ? nodes_us / kernels_us : 0);
  tariff.partition_us = (own_us - nodes_us) / seen.partitions;
  tariff.has_run = true;
}

}  // namespace

void correct(CostModel& costs, const Trial& trial, const BackendList& backends) {
  const Plan& plan = *trial.plan();
  std::map<uint32_t, Observation> observations;
  for (size_t i = 0; i < plan.partitions.size(); ++i) {
    const uint32_t backend = plan.placement->partitions[i].backend;
    Observer(costs.graph(), plan, i, costs.tariffs()[backend])
        .add_to(observations[backend], trial.partitions()[i], backends[backend]);
  }
  for (auto& [backend, seen] : observations) {
    correct(costs.tariffs()[backend], seen);
  }
}

}  // namespace tenon::core

#include "placement/cost_model.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <tenon/sdk/cost.hpp>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// How many times faster than its costs a backend may prove, if it states them and if it does not.
constexpr double kStatedDoubt = 4;
constexpr double kAssumedDoubt = 100;

/// What is believed of a backend before anything has run.
struct Assumption {
  sdk::Speed speed;
  double partition_us;
  double gigabytes_per_second;  ///< To and from host memory.
};

Assumption assume(const BackendList& backends, uint32_t index) {
  const Backend& backend = backends[index];
  const sdk::Speed speed = backend.name() == backends.reference().name() ? sdk::Speed{1, 1, 1}
                           : backend.device().device_class == TENON_CLASS_CPU
                               ? sdk::Speed{30.0 * backends.power.threads, 10}
                               : sdk::Speed{300, 30, 2};
  // A CPU in this process copies nothing, but a partition's edge ends a fusion.
  const bool is_near =
      backend.device().device_class == TENON_CLASS_CPU && !backend.has_own_memory();
  return is_near ? Assumption{speed, 1, 40} : Assumption{speed, 20, 8};
}

}  // namespace

std::vector<uint32_t> count_nodes(const Graph& graph, const Assignment& assignment,
                                  size_t backends) {
  std::vector<uint32_t> counts(backends);
  for (NodeId id = 0; id < assignment.size(); ++id) {
    counts[assignment[id]] += graph.nodes[id].op != Op::Sizes ? 1 : 0;
  }
  return counts;
}

CostModel::CostModel(PlanMaker& maker, const PlanKey& key, const BoundGraph& bound)
    : bound_(bound), backends_(maker.context().backends) {
  const size_t nodes = graph().nodes.size();
  for (uint32_t index = 0; index < backends_.size(); ++index) {
    const Assumption assumed = assume(backends_, index);
    const bool is_requested = backends_.entries[index].is_requested;
    const auto is_taken = [&](NodeId id) {
      return std::ranges::any_of(tariffs_, [&](const Tariff& other) { return other.takes(id); });
    };
    std::vector<NodeId> offered;
    for (NodeId id = 0; id < nodes; ++id) {
      if (is_requested || !is_taken(id)) {
        offered.push_back(id);
      }
    }
    Tariff tariff{{std::vector(nodes, kDeclined)},
                  assumed.partition_us,
                  1e-3 / assumed.gigabytes_per_second,
                  std::vector<bool>(nodes)};
    if (!offered.empty()) {
      const Quotes quotes = maker.survey(key, index, assumed.speed);
      tariff.are_stated = quotes.are_stated;
      for (const NodeId id : offered) {
        tariff.node_us[id] = quotes.node_us[id];
      }
    }
    tariffs_.push_back(std::move(tariff));
  }
  measure_traffic();
}

bool CostModel::is_variable(ValueId value) const {
  return value != kNoValue && bound_.value(value).is_constant == 0;
}

void CostModel::measure_traffic() {
  std::vector<NodeId> last_reader(graph().values.size(), kNoNode);
  port_bytes_.resize(graph().nodes.size());
  for (NodeId id = 0; id < graph().nodes.size(); ++id) {
    for (const ValueId input : graph().nodes[id].inputs) {
      if (is_variable(input) && std::exchange(last_reader[input], id) == kNoNode &&
          graph().values[input].producer == kNoNode) {
        port_bytes_[id] += static_cast<double>(bound_.bytes(input));
      }
    }
  }
  live_bytes_.resize(graph().nodes.size() + 1);
  for (ValueId id = 0; id < graph().values.size(); ++id) {
    const NodeId producer = graph().values[id].producer;
    if (producer != kNoNode && last_reader[id] != kNoNode) {
      live_bytes_[producer + 1] += static_cast<double>(bound_.bytes(id));
      live_bytes_[last_reader[id] + 1] -= static_cast<double>(bound_.bytes(id));
    }
  }
  std::partial_sum(live_bytes_.begin(), live_bytes_.end(), live_bytes_.begin());
  for (const ValueId output : graph().outputs) {
    if (const NodeId producer = graph().values[output].producer; producer != kNoNode) {
      port_bytes_[producer] += static_cast<double>(bound_.bytes(output));
    }
  }
}

double CostModel::predict_us(const Assignment& assignment, Outlook outlook) const {
  double us = 0;
  for (const Partition& partition : form_partitions(graph(), assignment)) {
    const Tariff& tariff = tariffs_[partition.backend];
    const double doubt = tariff.are_stated ? kStatedDoubt : kAssumedDoubt;
    std::set<ValueId> inner;
    std::set<ValueId> moved(partition.outputs.begin(), partition.outputs.end());
    for (const NodeId id : partition.nodes) {
      const Node& node = graph().nodes[id];
      us += tariff.node_us[id] / (outlook == Outlook::Hopeful ? doubt : 1);
      inner.insert(node.outputs.begin(), node.outputs.end());
      for (const ValueId input : node.inputs) {
        if (is_variable(input) && !inner.contains(input)) {
          moved.insert(input);
        }
      }
    }
    us += tariff.partition_us;
    for (const ValueId value : moved) {
      us += tariff.byte_us * static_cast<double>(bound_.bytes(value));
    }
  }
  return us;
}

Assignment CostModel::preferring(uint32_t backend) const {
  Assignment assignment(graph().nodes.size(), backend);
  for (NodeId id = 0; id < assignment.size(); ++id) {
    // Unless the app named them, CPUs come last.
    for (size_t other = tariffs_.size(); !tariffs_[assignment[id]].takes(id) && other > 0;) {
      assignment[id] = static_cast<uint32_t>(--other);
    }
  }
  return assignment;
}

// A shortest path through (node, backend), on which a change of backend pays for a new partition
// and for whatever is live there.
Assignment CostModel::cheapest() const {
  const size_t count = tariffs_.size();
  const size_t nodes = graph().nodes.size();
  std::vector<double> best(count);
  std::ranges::transform(tariffs_, best.begin(), &Tariff::partition_us);
  std::vector<uint32_t> previous(nodes * count);
  for (NodeId id = 0; id < nodes; ++id) {
    const std::vector<double> before = best;
    for (uint32_t to = 0; to < count; ++to) {
      previous[id * count + to] = to;
      if (graph().nodes[id].op == Op::Sizes) {
        continue;
      }
      const Tariff& tariff = tariffs_[to];
      for (uint32_t from = 0; from < count; ++from) {
        const double changed = before[from] + tariff.partition_us +
                               live_bytes_[id] * (tariffs_[from].byte_us + tariff.byte_us);
        if (changed < best[to]) {
          best[to] = changed;
          previous[id * count + to] = from;
        }
      }
      best[to] += tariff.node_us[id] + port_bytes_[id] * tariff.byte_us;
    }
  }
  Assignment assignment(nodes);
  auto backend = static_cast<uint32_t>(std::ranges::min_element(best) - best.begin());
  for (size_t id = nodes; id-- > 0;) {
    assignment[id] = backend;
    backend = previous[id * count + backend];
  }
  return assignment;
}

bool CostModel::rule_out(uint32_t backend) {
  bool has_changed = false;
  for (NodeId id = 0; id < graph().nodes.size(); ++id) {
    const auto takes = [id](const Tariff& tariff) { return tariff.takes(id); };
    if (takes(tariffs_[backend]) && std::ranges::count_if(tariffs_, takes) > 1) {
      tariffs_[backend].node_us[id] = kDeclined;
      has_changed = true;
    }
  }
  return has_changed;
}

std::vector<uint32_t> CostModel::first_backends(const Assignment& assignment) const {
  const std::vector<uint32_t> counts = count_nodes(assignment);
  const size_t nodes = assignment.size();

  // A value's copies and transposes go with the earliest backend that makes or reads it, or else
  // with the last that was requested.
  const auto requested = std::ranges::count(backends_.entries, true, &ListedBackend::is_requested);
  std::vector first(subject_count(graph()), static_cast<uint32_t>(requested - 1));
  for (NodeId id = 0; id < nodes; ++id) {
    const Node& node = graph().nodes[id];
    for (const auto* operands : {&node.inputs, &node.outputs}) {
      for (const ValueId value : *operands) {
        if (value != kNoValue && node.op != Op::Sizes) {
          first[nodes + value] = std::min(first[nodes + value], assignment[id]);
        }
      }
    }
    // Backends that decline the node are asked all the same, so that reports have their reasons.
    const bool falls_back = !backends_.entries[assignment[id]].is_requested;
    first[id] = assignment[id];
    while (first[id] > 0 && !tariffs_[first[id] - 1].takes(id) &&
           (falls_back || counts[first[id] - 1] != 0)) {
      --first[id];
    }
  }
  return first;
}

}  // namespace tenon::core

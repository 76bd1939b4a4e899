#pragma once

#include <cstdint>
#include <vector>

#include "schedule/plan_maker.hpp"

namespace tenon::core {

/// A backend for each node of a stage's graph.
using Assignment = std::vector<uint32_t>;

/// How many nodes each backend gets.
std::vector<uint32_t> count_nodes(const Graph& graph, const Assignment& assignment,
                                  size_t backends);

/// What a backend is believed to cost.
struct Tariff : Quotes {
  double partition_us = 0;  ///< For calling it at all.
  double byte_us = 0;       ///< For each byte that a partition reads or writes in host memory.
  std::vector<bool> is_measured;  ///< By node.
  bool has_run = false;

  bool takes(NodeId node) const { return node_us[node] != kDeclined; }
};

/// With Hopeful, every node is as fast as a measurement might still find it.
enum class Outlook : uint8_t { Plain, Hopeful };

/// Predicts the time of a stage, at one size, however it is shared out.
class CostModel {
 public:
  /// Asks the requested backends. A fallback takes only the nodes that none of them does. `bound`
  /// is the maker's graph for `key`, and must outlive this.
  CostModel(PlanMaker& maker, const PlanKey& key, const BoundGraph& bound);

  const Graph& graph() const { return bound_.graph(); }
  std::vector<Tariff>& tariffs() { return tariffs_; }

  double predict_us(const Assignment& assignment, Outlook outlook = Outlook::Plain) const;

  /// As if `backend` alone had been requested.
  Assignment preferring(uint32_t backend) const;

  /// The best way to cut the graph's order of nodes into runs, with one backend for each run.
  Assignment cheapest() const;

  /// Takes from a backend every node that another can have. Returns whether there was any.
  bool rule_out(uint32_t backend);

  std::vector<uint32_t> count_nodes(const Assignment& assignment) const {
    return core::count_nodes(graph(), assignment, tariffs_.size());
  }

  /// As PlanMaker::make takes them.
  std::vector<uint32_t> first_backends(const Assignment& assignment) const;

 private:
  bool is_variable(ValueId value) const;
  void measure_traffic();

  const BoundGraph& bound_;
  const BackendList& backends_;
  std::vector<Tariff> tariffs_;     ///< By backend.
  std::vector<double> live_bytes_;  ///< By node: of earlier results that it or a later one reads.
  std::vector<double> port_bytes_;  ///< By node: of the graph's inputs and outputs that it moves.
};

}  // namespace tenon::core

#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "schedule/backend_list.hpp"
#include "schedule/plan.hpp"
#include "schedule/recent_cache.hpp"

namespace tenon::sdk {
struct Speed;
}

namespace tenon::core {

/// What all the stages of one model are planned with.
struct PlanningContext {
  const BackendList& backends;
  Evaluator& evaluator;
  const Log& log;
  const Options& options;

  bool fuses() const { return !options.disabled.contains("fusion"); }
};

/// The sizes that a plan is for.
struct PlanKey {
  std::vector<Extents> inputs;
  std::vector<int64_t> symbols;  ///< Zero for those that the graph does not use.

  bool operator==(const PlanKey&) const = default;
};

inline constexpr double kDeclined = std::numeric_limits<double>::infinity();

/// What one backend asks for each node of a graph, with the node's parts and transposes.
struct Quotes {
  std::vector<double> node_us;  ///< Or kDeclined.
  bool are_stated = false;      ///< Whether the plugin gave any cost itself.
};

/// Places and compiles one graph without control flow. Not thread-safe.
class PlanMaker {
 public:
  PlanMaker(Graph graph, const PlanningContext& context);

  const Graph& graph() const { return graph_; }
  const PlanningContext& context() const { return context_; }

  /// `first_backends` says for each Subject which backend is asked first; if it is empty, the first
  /// of all. `earlier` may be null.
  Plan make(const PlanKey& key, std::span<const uint32_t> first_backends, const Plan* earlier,
            CallContext call);

  /// Offers every node to one backend, and compiles nothing. `assumed` prices what it does not.
  Quotes survey(const PlanKey& key, uint32_t backend, const sdk::Speed& assumed);

 private:
  class Attempt;

  std::shared_ptr<const Placement> placement_for(const std::vector<Choice>& choices);

  Graph graph_;
  const PlanningContext& context_;
  RecentCache<std::vector<Choice>, Placement> placements_;
};

}  // namespace tenon::core

#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "schedule/backend_list.hpp"
#include "schedule/plan.hpp"
#include "schedule/recent_cache.hpp"

namespace tenon::core {

/// What all the stages of one model are planned with.
struct PlanningContext {
  const BackendList& backends;
  Evaluator& evaluator;
  const Log& log;
  bool strict;
  bool fuse;
};

/// The sizes that a plan is for.
struct PlanKey {
  std::vector<Extents> inputs;
  std::vector<int64_t> symbols;  ///< Zero for those that the graph does not use.

  bool operator==(const PlanKey&) const = default;
};

bool needs_lost_backend(const Plan& plan, const BackendList& backends);

/// Makes and keeps the plans of one graph without control flow. Thread-safe.
class Planner {
 public:
  Planner(Graph graph, const PlanningContext& context);

  const Graph& graph() const { return graph_; }

  std::shared_ptr<const Plan> plan_for(const PlanKey& key, CallContext call);

 private:
  class Attempt;

  std::shared_ptr<const Placement> placement_for(const std::vector<Choice>& choices);

  Graph graph_;
  const PlanningContext& context_;
  std::mutex mutex_;
  RecentCache<std::vector<Choice>, Placement> placements_;
  RecentCache<PlanKey, Plan> plans_;
};

}  // namespace tenon::core

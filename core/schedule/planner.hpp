#pragma once

#include <memory>
#include <mutex>

#include "placement/placer.hpp"
#include "schedule/plan_maker.hpp"

namespace tenon::core {

bool needs_lost_backend(const Plan& plan, const BackendList& backends);

/// Keeps the latest plans of one graph without control flow, and has others made. Thread-safe.
class Planner {
 public:
  Planner(Graph graph, const PlanningContext& context);

  const Graph& graph() const { return maker_.graph(); }

  /// `rehearsal` is null where there are no inputs to run on.
  std::shared_ptr<const Plan> plan_for(const PlanKey& key, CallContext call,
                                       const Rehearsal& rehearsal);

 private:
  std::mutex mutex_;
  PlanMaker maker_;
  Placer placer_{maker_};
  RecentCache<PlanKey, Plan> plans_;
};

}  // namespace tenon::core

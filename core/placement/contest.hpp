// The search for the fastest placement of one stage at one size.
#pragma once

#include <memory>

#include "placement/cost_model.hpp"
#include "placement/decision.hpp"
#include "placement/rehearsal.hpp"

namespace tenon::core {

struct Verdict {
  Decision decision;
  std::shared_ptr<Plan> plan;
};

/// Runs nothing. A backend that fails to compile is passed over.
Verdict decide_by_costs(CostModel& costs, PlanMaker& maker, const PlanRequest& request);

/// Times each placement that might be the fastest, and corrects the costs as it goes. If none can
/// be run, it throws the first one's error.
Verdict decide_by_trials(CostModel& costs, PlanMaker& maker, const PlanRequest& request);

}  // namespace tenon::core

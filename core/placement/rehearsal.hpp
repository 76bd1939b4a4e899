#pragma once

#include <functional>
#include <vector>

#include "schedule/plan_maker.hpp"

namespace tenon::core {

struct PartitionRun {
  double us = 0;
  std::vector<tenon_event> events;
};

/// Runs a plan once, on the inputs of the run that is waiting for one. Events slow a run, so there
/// are none unless it `profiles`.
using Rehearsal = std::function<std::vector<PartitionRun>(LoadedPlan& candidate, bool profiles)>;

/// A call for a plan.
struct PlanRequest {
  const PlanKey& key;
  const Plan* earlier;  ///< May be null.
  CallContext call;
  const Rehearsal& rehearsal;  ///< May be null.
};

}  // namespace tenon::core

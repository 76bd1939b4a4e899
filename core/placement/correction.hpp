#pragma once

#include "placement/cost_model.hpp"
#include "placement/trial.hpp"

namespace tenon::core {

/// Changes the tariffs of the backends that ran in `trial`, so that they explain its times.
void correct(CostModel& costs, const Trial& trial, const BackendList& backends);

}  // namespace tenon::core

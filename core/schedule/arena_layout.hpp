#pragma once

#include "schedule/backend_list.hpp"
#include "schedule/plan.hpp"

namespace tenon::core {

/// Places the values that pass between a plan's partitions, and their workspaces, by lifetime.
void lay_out_arena(Plan& plan, const BackendList& backends);

}  // namespace tenon::core

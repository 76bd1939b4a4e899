// The operator layer that CPU plugins share. A plugin chooses the tables in its Target.
#pragma once

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/step_builder.hpp>

#include "target.hpp"

namespace tenon::cpu {

sdk::Answer supports(const sdk::Node& node);

/// Adds the steps for a partition of supported nodes.
void lower_partition(sdk::StepBuilder& steps, const Target& target, bool fuse);

}  // namespace tenon::cpu

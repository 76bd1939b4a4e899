#pragma once

#include <span>
#include <string>

#include "schedule/plan.hpp"

namespace tenon::core {

/// Why the step of these nodes turns quantized values into floats; empty if it does not. Steps with
/// the same cause get the same words.
std::string explain_float_return(const Plan& plan, std::span<const NodeId> step);

}  // namespace tenon::core

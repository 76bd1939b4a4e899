#pragma once

#include <cstddef>
#include <span>

#include "schedule/function.hpp"

namespace tenon::core {

/// Plans a function for these sizes of its inputs without running it, the bodies of If and Loop
/// included. Returns the number of stages that it left out because their sizes depend on data.
size_t precompile(const Function& function, std::span<const Extents> inputs, CallContext call);

}  // namespace tenon::core

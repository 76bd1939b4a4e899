#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "schedule/function.hpp"

namespace tenon::core {

struct Precompiled {
  size_t stages_left = 0;          ///< Those whose sizes only a run can tell.
  std::optional<Refusal> failure;  ///< As a plan's.
};

/// Plans a function for these sizes of its inputs without running it, the bodies of If and Loop
/// included.
Precompiled precompile(const Function& function, std::span<const Extents> inputs, CallContext call);

}  // namespace tenon::core

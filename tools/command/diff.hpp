#pragma once

#include <functional>

#include "tools/command/commands.hpp"

namespace tenon::tools {

/// The comparison of `tenon diff`, in this process. `in_tested` is told when the tested backends
/// begin to work, and when they have ended.
Outcome compare_backends(const Settings& settings, const std::function<void(bool)>& in_tested);

}  // namespace tenon::tools

#pragma once

#include <optional>
#include <string>

namespace tenon::core {

/// How many cores' worth of time this process's control groups allow it: the least that its own
/// group or any visible one above it sets, in version 1 or 2. `root` goes before every path.
std::optional<double> read_cpu_quota(const std::string& root);

}  // namespace tenon::core

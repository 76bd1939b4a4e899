#pragma once

#include <string>

#include "tools/command/trace.hpp"

namespace tenon::tools::benchmark {

/// The lines of the report's Device Info: what the system says of the machine, and then the device
/// of each backend that ran.
std::string device_info(const Trace& trace);

}  // namespace tenon::tools::benchmark

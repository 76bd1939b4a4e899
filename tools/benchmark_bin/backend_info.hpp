// Where and how a run really went, in Paddle Lite's terms.
#pragma once

#include <string>

#include "tools/benchmark_bin/backend_choice.hpp"
#include "tools/command/trace.hpp"

namespace tenon::tools::benchmark {

/// The lines of the report's Backend Info.
std::string backend_info(const Flags& flags, const BackendChoice& choice, const Trace& trace);

/// Warns of steps that a preferred backend declined, and of a precision other than the one asked.
void warn_of_fallbacks(const Flags& flags, const Trace& trace);

}  // namespace tenon::tools::benchmark

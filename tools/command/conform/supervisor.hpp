// Spreads cases over workers, and finds out whose fault a crash was.
#pragma once

#include <cstddef>

#include "tools/command/conform/findings.hpp"

namespace tenon::tools {

/// After this many hangs the run stops. Hangs that a line of the expected failures allows are
/// counted apart, and stop only that line's cases.
inline constexpr size_t kMostHangs = 5;

/// Fills in the records and the identity. A crash or hang on loading or unloading adds a record.
/// Throws if the plugin cannot be opened as the setup says.
void run_cases(const conform::Setup& setup, Findings& findings);

}  // namespace tenon::tools

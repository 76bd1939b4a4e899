#pragma once

#include "tools/command/commands.hpp"
#include "tools/command/option_values.hpp"

namespace tenon::tools {

struct Invocation {
  Command command = nullptr;  ///< Null for --help and --version, which set `answer`.
  Settings settings;
  Outcome answer;
};

/// Throws UsageError.
Invocation parse_arguments(int count, const char* const* arguments);

}  // namespace tenon::tools

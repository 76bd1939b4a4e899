// Saving a source model as a .tenon file, which is then what is timed.
#pragma once

#include <string>

#include "tools/benchmark_bin/flags.hpp"
#include "tools/command/settings.hpp"

namespace tenon::tools::benchmark {

struct OptimizedModel {
  std::string path;       ///< Empty if it could not be saved, and the source is to be timed.
  std::string opt_info;   ///< The lines of the report's Opt Info; none without a source model.
  bool replaced = false;  ///< Whether an earlier one was there.
};

/// The library's options for loading the source model.
Options source_options(const Flags& flags, const Placement& placement);

/// Works in a child process, so that the time and memory of loading are then those of a fresh
/// start. Call it before any model is loaded.
OptimizedModel optimize(const Flags& flags, const Placement& placement);

}  // namespace tenon::tools::benchmark

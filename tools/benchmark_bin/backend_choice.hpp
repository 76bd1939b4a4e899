// From Paddle Lite's names for backends to the plugins that this machine has.
#pragma once

#include <string>
#include <vector>

#include "tools/benchmark_bin/flags.hpp"
#include "tools/command/settings.hpp"

namespace tenon::tools::benchmark {

#ifdef __x86_64__
constexpr const char* kThisCpu = "x86";
#else
constexpr const char* kThisCpu = "arm";
#endif

struct BackendChoice {
  Placement placement;
  std::vector<std::string> plugins;  ///< Those chosen by name, and "npu" for any of that class.
  bool is_as_asked = true;           ///< False if something in --backend cannot be used here.
};

/// Warns of each backend that is left out or replaced. Call it before any model is loaded.
BackendChoice choose_backends(const Flags& flags);

}  // namespace tenon::tools::benchmark

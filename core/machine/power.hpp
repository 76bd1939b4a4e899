// Turns a power mode and a number of threads into the cores that a model runs on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "machine/power_mode.hpp"
#include "machine/topology.hpp"

namespace tenon::core {

/// What this process may use.
struct Machine {
  CoreSet allowed;  ///< Never empty.
  Topology topology;
  std::optional<double> quota;  ///< In cores.
  uint32_t pool_threads = 1;    ///< The most that can work on one loop.
  bool is_phone_or_board = false;
};

/// As it is now. `root` goes before /sys and /proc.
Machine read_machine(const std::string& root, uint32_t pool_threads);

struct PowerPlan {
  PowerMode requested = PowerMode::Auto;
  PowerMode mode = PowerMode::NoBind;  ///< What can be done of it; never Auto.
  uint32_t threads = 1;
  CoreSet cores;  ///< Where they run. Each thread may move among them all.
  CacheBytes caches{};
  std::vector<std::string> warnings;

  /// The cores to bind to; empty for none.
  CoreSet binding() const { return mode != PowerMode::NoBind ? cores : CoreSet(); }
};

/// `threads` is 0 for as many as the mode's cores and the quota allow.
PowerPlan plan_power(const Machine& machine, PowerMode requested, uint32_t threads);

}  // namespace tenon::core

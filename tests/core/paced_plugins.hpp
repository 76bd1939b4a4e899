// Two plugins, "left" and "right", that compute with `reference` at a pace that a test sets.
#pragma once

#include <array>
#include <map>
#include <set>

#include "placement/rehearsal.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {

struct Pace {
  std::map<Op, double> node_us;    ///< What a node really takes; otherwise 1.
  std::map<Op, double> stated_us;  ///< What it answers; otherwise nothing.
  double call_us = 0;
  double byte_us = 0;
  std::set<Op> declined;
  bool times_steps = true;
  uint32_t precisions = TENON_PRECISION_FP32;
  tenon_status compile_status = TENON_OK;
  tenon_status run_status = TENON_OK;

  int compiles = 0;
  int runs = 0;
};

struct PacedPlugins {
  /// Becomes their behaviour, until it is destroyed.
  PacedPlugins();
  PacedPlugins(const PacedPlugins&) = delete;
  PacedPlugins& operator=(const PacedPlugins&) = delete;
  ~PacedPlugins();

  /// Options that offer both and let `auto` choose between them, with no cache.
  static Options options(Settings settings = {});

  /// The times that a run of the plan would have, worked out with no clock.
  std::vector<PartitionRun> reckon(const Plan& plan, bool profiles);

  Pace left;
  Pace right;
};

}  // namespace tenon::core::test

// A plugin named "proxy" that computes with `reference`, and otherwise behaves as a test tells it.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "tests/core/harness.hpp"

namespace tenon::core::test {

struct Proxy {
  /// Becomes the behaviour of the plugin, until it is destroyed.
  Proxy();
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  /// Options that offer it and ask for it.
  static Options options(Settings settings = {});

  /// Gives it memory of its own, runners and `reshape`, as a GPU plugin has.
  void act_as_device();

  /// What its compile and reshape end with.
  tenon_status make_program(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, tenon_compiled* result);

  tenon_plugin table;
  tenon_plugin reference;
  uint32_t layout = TENON_LAYOUT_ANY;
  uint32_t precisions = TENON_PRECISION_FP32;
  uint32_t devices = 1;
  bool has_device = true;
  std::set<Op> declined;
  std::set<Op> uncompilable;
  bool learns = false;  ///< Whether it declines an operator once compiling it has failed.

  /// Called as a device begins a run, which fails unless it returns TENON_OK.
  std::function<tenon_status(const tenon_host&)> before_run;

  int compiles = 0;
  int reshapes = 0;
  int runs_on_own_memory = 0;
  int live_backends = 0;
  int live_runners = 0;
  int live_buffers = 0;
  int buffers_made = 0;
  int buffer_reads = 0;
  int host_operands = 0;  ///< The inputs and outputs of a device's runs that were not buffers.
  std::vector<char> uploaded;
  std::map<const tenon_program*, std::pair<uint32_t, uint32_t>> operand_counts;
};

}  // namespace tenon::core::test

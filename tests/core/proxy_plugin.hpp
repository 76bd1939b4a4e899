// A plugin named "proxy" that computes with `reference`, and otherwise behaves as a test tells it.
#pragma once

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

  tenon_plugin table;
  tenon_plugin reference;
  uint32_t layout = TENON_LAYOUT_ANY;
  uint32_t precisions = TENON_PRECISION_FP32;
  bool has_device = true;
  std::set<Op> declined;
  std::set<Op> uncompilable;

  int compiles = 0;
  int reshapes = 0;
  int runs_on_own_memory = 0;
  int live_runners = 0;
  int live_buffers = 0;
  std::vector<char> uploaded;
};

}  // namespace tenon::core::test

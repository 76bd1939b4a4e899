// Runs the built plugins without the core, on machines that a test makes up.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "test_graph.hpp"

namespace tenon::test {

/// The TENON_CPU_ flags of this processor.
uint64_t real_features();

struct Machine {
  std::string isa = "auto";
  uint32_t threads = 1;
  uint64_t l1_bytes = 32 << 10;
  uint64_t l2_bytes = 512 << 10;
  uint64_t features = real_features();
  std::string winograd = "auto";
  bool fuse = true;
};

struct Outcome {
  std::vector<std::vector<float>> outputs;
  std::vector<std::string> kernels;
  uint64_t workspace_blocks = 0;
};

/// Runs twice, with the tasks in opposite orders, and checks that the bits are the same and that
/// nothing was written between the workspace's blocks. Throws Error if the plugin fails or
/// declines.
Outcome run_on_x86(const TestGraph& graph, const Machine& machine = {});

/// Checks x86_cpu against the reference plugin for each instruction set that this processor has,
/// with one thread and with several, and with caches so small that every matrix is cut into blocks.
/// The number of threads must change no bit. Returns the outcome with AVX2, one thread and ordinary
/// caches.
Outcome check_against_reference(const TestGraph& graph, bool fuse = true);

}  // namespace tenon::test

/// Begins each test that runs x86_cpu.
#define SKIP_WITHOUT_AVX2()                   \
  if (tenon::test::real_features() == 0) {    \
    MESSAGE("skipped: this CPU has no AVX2"); \
    return;                                   \
  }

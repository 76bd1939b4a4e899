// Runs the built plugins without the core, on machines that a test makes up.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "test_graph.hpp"

namespace tenon::test {

#if defined(__aarch64__)
inline const std::string kCpuPlugin = "arm_cpu";
inline const std::string kLeastIsa = "neon";
#else
inline const std::string kCpuPlugin = "x86_cpu";
inline const std::string kLeastIsa = "avx2";
#endif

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
  uint32_t precisions = TENON_PRECISION_FP32;
};

struct Outcome {
  std::vector<std::vector<float>> outputs;
  std::vector<std::string> kernels;
  uint64_t workspace_blocks = 0;
};

/// Runs twice, with the tasks in opposite orders, and checks that the bits are the same and that
/// nothing was written between the workspace's blocks. Throws Error if the plugin fails or
/// declines.
Outcome run_on_cpu(const TestGraph& graph, const Machine& machine = {});

Outcome run_on_reference(const TestGraph& graph);

/// Checks the CPU plugin against `reference` for each set of float kernels that this processor has,
/// with one thread and with several, and with caches so small that every matrix is cut into blocks.
/// The number of threads must change no bit. Returns the outcome with kLeastIsa, one thread and
/// ordinary caches.
Outcome check_against_reference(const TestGraph& graph, bool fuse = true);

}  // namespace tenon::test

/// Begins each test that runs the CPU plugin.
#define SKIP_WITHOUT_KERNELS()                \
  if (tenon::test::real_features() == 0) {    \
    MESSAGE("skipped: this CPU has no AVX2"); \
    return;                                   \
  }

// Copies of the parts of /sys and /proc that the core reads, in a scratch folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/core/harness.hpp"

namespace tenon::core::test {

/// Cores that share a clock. A value of 0 leaves its file out.
struct Cluster {
  size_t cores = 1;
  uint64_t capacity = 0;
  uint64_t kilohertz = 0;
  uint64_t l1_kibibytes = 0;
  uint64_t l2_kibibytes = 0;
};

class FakeSystem {
 public:
  /// Numbers the cores in this order.
  explicit FakeSystem(const std::vector<Cluster>& clusters = {});
  FakeSystem(const FakeSystem&) = delete;
  FakeSystem& operator=(const FakeSystem&) = delete;
  ~FakeSystem();

  const std::string& root() const { return root_; }

  /// A relative path begins at /sys/devices/system/cpu. The text gets a line's end.
  void write(const std::string& path, const std::string& text) const;
  void remove(const std::string& path) const;

  /// Options that make a model see this system.
  Options options(Settings settings) const;

 private:
  std::string full_path(const std::string& path) const;
  void write_number(const std::string& path, uint64_t number, const char* unit = "") const;
  void add_core(size_t core, const Cluster& cluster, const std::string& policy) const;

  std::string root_;
};

/// Calls the first core that this thread may use little, and the others big. Empty, with a message
/// that counts the test as skipped, if there is only one.
std::vector<Cluster> real_cores_as_little_and_big();

}  // namespace tenon::core::test

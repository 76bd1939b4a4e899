#include "machine/quota.hpp"

#include <doctest/doctest.h>

#include "tests/core/fake_system.hpp"

namespace tenon::core::test {
namespace {

constexpr double kNone = -1;

double quota(const FakeSystem& system) {
  return read_cpu_quota(system.root()).value_or(kNone);
}

void join_version_2(const FakeSystem& system, const std::string& group) {
  system.write("/proc/self/cgroup", "0::" + group);
  system.write("/proc/self/mountinfo",
               "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
               "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
}

void limit_version_1(const FakeSystem& system, const std::string& folder, const char* time) {
  system.write(folder + "/cpu.cfs_quota_us", time);
  system.write(folder + "/cpu.cfs_period_us", "100000");
}

TEST_CASE("the least quota of a group and those above it counts") {
  const FakeSystem system;
  CHECK(quota(system) == kNone);
  join_version_2(system, "/pods/a:b/app");
  system.write("/sys/fs/cgroup/pods/a:b/app/cpu.max", "max 100000");
  system.write("/sys/fs/cgroup/pods/other/cpu.max", "10000 100000");
  CHECK(quota(system) == kNone);
  system.write("/sys/fs/cgroup/pods/cpu.max", "150000 50000");
  CHECK(quota(system) == 3);
  system.write("/sys/fs/cgroup/pods/a:b/app/cpu.max", "400000 100000");
  CHECK(quota(system) == 3);
  system.write("/sys/fs/cgroup/pods/a:b/cpu.max", "50000 100000");
  CHECK(quota(system) == 0.5);
}

TEST_CASE("in a namespace, the top group's quota counts only for its members") {
  const FakeSystem system;
  system.write("/sys/fs/cgroup/cpu.max", "200000 100000");
  join_version_2(system, "/");
  CHECK(quota(system) == 2);
  join_version_2(system, "/../elsewhere");
  CHECK(quota(system) == kNone);
}

TEST_CASE("version 1 is read from the CPU controller's mount, which may begin at a container") {
  const FakeSystem system;
  system.write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f/job\n0::/unified");
  system.write("/proc/self/mountinfo",
               "40 36 0:35 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
               "41 36 0:33 /docker/1 /cg/neighbour rw - cgroup cgroup rw,cpu,cpuacct\n"
               "42 36 0:33 /docker/1f /cg/cpu\\040time ro master:9 - cgroup none rw,cpu,cpuacct\n"
               "43 36 0:42 / /cg/unified rw - cgroup2 cgroup2 rw");
  limit_version_1(system, "/cg/cpuset", "10000");
  limit_version_1(system, "/cg/neighbour", "10000");
  limit_version_1(system, "/cg/cpu time/job", "-1");
  CHECK(quota(system) == kNone);
  limit_version_1(system, "/cg/cpu time", "250000");
  CHECK(quota(system) == 2.5);
  limit_version_1(system, "/cg/cpu time/job", "100000");
  CHECK(quota(system) == 1);
}

TEST_CASE("garbage sets no quota") {
  for (const char* garbage : {"", "100000", "100000 0", "-1 100000", "x y", " - ", "0::", "\\04",
                              "1 2 3 \\ \\7 - cgroup2 a b"}) {
    for (const char* file :
         {"/sys/fs/cgroup/app/cpu.max", "/proc/self/cgroup", "/proc/self/mountinfo"}) {
      const FakeSystem system;
      join_version_2(system, "/app");
      system.write("/sys/fs/cgroup/app/cpu.max", "200000 100000");
      REQUIRE(quota(system) == 2);
      system.write(file, garbage);
      CHECK(quota(system) == kNone);
    }
  }
}

TEST_CASE("a model's default number of threads follows the quota") {
  const FakeSystem system;
  join_version_2(system, "/");
  system.write("/sys/fs/cgroup/cpu.max", "150000 100000");
  const Options options = system.options({{"backend", "reference"}});
  const BackendList backends(options, Log(options.log));
  CHECK(backends.machine.quota == 1.5);
  CHECK(backends.power.threads == 1);
}

}  // namespace
}  // namespace tenon::core::test

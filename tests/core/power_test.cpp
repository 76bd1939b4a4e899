// These sysfs trees are reconstructions, not recordings. Clocks and caches are the chips' published
// ones. A capacity is the capacity-dmips-mhz of Linux's device tree times the clock, scaled so that
// the greatest is 1024, as the kernel computes it.
#include "machine/power.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "machine/quota.hpp"
#include "tests/core/fake_system.hpp"

namespace tenon::core::test {
namespace {

using enum PowerMode;
using Clusters = std::vector<Cluster>;

/// 530 and 1024 for each MHz. Rockchip's kernel gives each pair of A76 the clock that it can hold.
Clusters rk3588() {
  return {{4, 414, 1800000, 32, 128}, {2, 1002, 2256000, 64, 512}, {2, 1024, 2304000, 64, 512}};
}

/// The Snapdragon 855: 488 and 1024 for each MHz.
Clusters snapdragon() {
  return {{4, 306, 1785600, 32, 128}, {3, 871, 2419200, 64, 256}, {1, 1024, 2841600, 64, 512}};
}

Clusters with_capacity(Clusters clusters, uint64_t capacity) {
  for (Cluster& cluster : clusters) {
    cluster.capacity = capacity;
  }
  return clusters;
}

Machine phone(const FakeSystem& system, std::string_view allowed = "0-7") {
  const CoreSet cores = parse_cores(allowed);
  return {cores, Topology(system.root(), cores), read_cpu_quota(system.root()),
          static_cast<uint32_t>(cores.count()), true};
}

std::string classes(const FakeSystem& system, std::string_view allowed = "0-7") {
  const Topology topology = phone(system, allowed).topology;
  return fmt::format("little {} big {}", spell_cores(topology.little()),
                     spell_cores(topology.big()));
}

/// With "!" for each warning.
std::string outcome(const Machine& machine, PowerMode mode, uint32_t threads = 0) {
  const PowerPlan plan = plan_power(machine, mode, threads);
  CHECK(plan.binding() == (plan.mode == NoBind ? CoreSet() : plan.cores));
  return fmt::format("{} {} on {}{}", name_of(plan.mode), plan.threads, spell_cores(plan.cores),
                     std::string(plan.warnings.size(), '!'));
}

std::string warning(const Machine& machine, PowerMode mode, uint32_t threads = 0) {
  return plan_power(machine, mode, threads).warnings.at(0);
}

TEST_CASE("lists of cores are read and written as the kernel does") {
  CHECK(numbers_of(parse_cores("0-2,5,7-8")) == std::vector<size_t>{0, 1, 2, 5, 7, 8});
  CHECK(numbers_of(parse_cores("4 5 6")) == std::vector<size_t>{4, 5, 6});
  CHECK(spell_cores(parse_cores("0,1,2,5,7,8,1023")) == "0-2,5,7-8,1023");
  CHECK(spell_cores(parse_cores("1022-18446744073709551615")) == "1022-1023");
  for (const char* garbage : {"", "3-1", "-1", "1-", "0,,2", "0-3x", "a", "99999999999999999999"}) {
    CHECK(parse_cores(garbage).none());
  }
}

TEST_CASE("each mode takes its cores on 4+4 and 1+3+4 chips, by capacity or by clock alone") {
  for (const Clusters& chip : {rk3588(), snapdragon()}) {
    for (const Clusters& seen : {chip, with_capacity(chip, 0), with_capacity(chip, 1024)}) {
      const FakeSystem system(seen);
      const Machine machine = phone(system);
      CHECK(classes(system) == "little 0-3 big 4-7");
      CHECK(outcome(machine, Auto) == "high 4 on 4-7");
      CHECK(outcome(machine, Auto, 1) == "high 1 on 4-7");
      CHECK(outcome(machine, Auto, 6) == "no-bind 6 on 0-7");
      CHECK(outcome(machine, High) == "high 4 on 4-7");
      CHECK(outcome(machine, High, 2) == "high 2 on 4-7");
      CHECK(outcome(machine, High, 5) == "high 4 on 4-7!");
      CHECK(outcome(machine, Low) == "low 4 on 0-3");
      CHECK(outcome(machine, Low, 9) == "low 4 on 0-3!");
      CHECK(outcome(machine, Full) == "full 8 on 0-7");
      CHECK(outcome(machine, Full, 4) == "full 4 on 4-7");
      CHECK(outcome(machine, Full, 5) == "full 5 on 0-7");
      CHECK(outcome(machine, Full, 9) == "full 8 on 0-7!");
      CHECK(outcome(machine, NoBind) == "no-bind 8 on 0-7");
      CHECK(mentions(warning(machine, High, 5), "has big cores for only 4"));
      CHECK(mentions(warning(machine, Full, 9), "only 8 can run here"));
    }
  }
}

TEST_CASE("big cores are found wherever they are numbered, and whatever their clock") {
  CHECK(classes(FakeSystem({{2, 1024, 2000000}, {6, 500, 2000000}})) == "little 2-7 big 0-1");
  CHECK(classes(FakeSystem({{4, 1024, 1500000}, {4, 600, 1900000}})) == "little 4-7 big 0-3");
  CHECK(classes(FakeSystem({{4, 530, 0}, {4, 1024, 0}})) == "little 0-3 big 4-7");
}

TEST_CASE("cores that are alike, or nearly so, are all big") {
  const Clusters favoured{{2, 1024, 5100000}, {2, 1024, 5300000}, {4, 1024, 5100000}};
  const Clusters graded{{2, 0, 4400000}, {2, 0, 4650000}, {2, 0, 4900000}, {2, 0, 5150000}};
  for (const Clusters& chip : {Clusters{{8, 1024, 2400000}}, favoured, graded}) {
    const FakeSystem system(chip);
    const Machine machine = phone(system);
    CHECK(outcome(machine, Auto) == "no-bind 8 on 0-7");
    CHECK(outcome(machine, High) == "high 8 on 0-7");
    CHECK(outcome(machine, High, 9) == "high 8 on 0-7!");
    CHECK(outcome(machine, Low) == "no-bind 8 on 0-7!");
    CHECK(mentions(warning(machine, Low), "this processor has no little cores"));
  }
}

TEST_CASE("the default binds nothing on a PC, or where the little cores are strong") {
  Machine computer = phone(FakeSystem({{4, 0, 4700000}, {4, 0, 2500000}}));
  computer.is_phone_or_board = false;
  CHECK(outcome(computer, Auto) == "no-bind 8 on 0-7");
  CHECK(outcome(computer, High) == "high 4 on 0-3");

  const Machine all_strong = phone(FakeSystem({{6, 780, 3500000}, {2, 1024, 4300000}}));
  CHECK(outcome(all_strong, Auto) == "no-bind 8 on 0-7");
  CHECK(outcome(all_strong, High) == "high 2 on 6-7");
}

TEST_CASE("a cpuset limits every mode, and does not make little cores big") {
  const FakeSystem system(snapdragon());
  const Machine background = phone(system, "0-2");
  CHECK(outcome(background, Auto) == "no-bind 3 on 0-2");
  CHECK(outcome(background, Low) == "low 3 on 0-2");
  CHECK(outcome(background, Full) == "full 3 on 0-2");
  CHECK(outcome(background, High) == "no-bind 3 on 0-2!");
  CHECK(mentions(warning(background, High), "big cores (4-7) are offline or outside"));

  const Machine foreground = phone(system, "0-2,4-6");
  CHECK(outcome(foreground, Auto) == "high 3 on 4-6");
  CHECK(outcome(foreground, Full) == "full 6 on 0-2,4-6");
  CHECK(mentions(warning(phone(system, "4-7"), Low), "little cores (0-3) are offline or outside"));

  Machine small_pool = phone(system);
  small_pool.pool_threads = 2;
  CHECK(outcome(small_pool, High) == "high 2 on 4-7");
  CHECK(outcome(small_pool, High, 3) == "high 2 on 4-7!");
}

TEST_CASE("offline cores are not used, and their cluster's policy still tells their class") {
  const FakeSystem system(with_capacity(snapdragon(), 0));
  for (const char* gone : {"cpu4/cpufreq", "cpu4/cache", "cpu7", "cpufreq/policy7"}) {
    system.remove(gone);
  }
  CHECK(classes(system, "0-3,5-6") == "little 0-3 big 4-6");
  CHECK(outcome(phone(system, "0-3,5-6"), High) == "high 2 on 5-6");
  CHECK(plan_power(phone(system, "0-3,5-6"), High, 0).caches[1] == 256 << 10);

  system.remove("cpu5/cpufreq");
  system.remove("cpu6/cpufreq");
  CHECK(outcome(phone(system, "0-3"), High) == "no-bind 4 on 0-3!");
  CHECK(outcome(phone(system, "0-3"), Low) == "low 4 on 0-3");
}

TEST_CASE("without sysfs nothing is bound, and a mode that needs it says so") {
  const Machine machine = phone(FakeSystem());
  CHECK(outcome(machine, Auto) == "no-bind 8 on 0-7");
  CHECK(outcome(machine, Full) == "full 8 on 0-7");
  CHECK(plan_power(machine, Auto, 0).caches == CacheBytes{});
  for (const PowerMode mode : {High, Low}) {
    CHECK(outcome(machine, mode) == "no-bind 8 on 0-7!");
    CHECK(mentions(warning(machine, mode), "does not say how fast"));
  }
}

TEST_CASE("a file of garbage counts as missing") {
  for (const char* garbage : {"", "<unknown>", "-5", "0", "12abc", "99999999999999999999999K"}) {
    CAPTURE(std::string(garbage));
    const FakeSystem system(rk3588());
    for (const char* file : {"present", "cpu5/cpu_capacity", "cpu4/cache/index2/size",
                             "cpu6/cache/index2/size", "cpu4/cache/index0/level"}) {
      system.write(file, garbage);
    }
    CHECK(classes(system) == "little 0-3 big 4-7");
    CHECK(plan_power(phone(system), High, 0).caches == CacheBytes{64 << 10, 0, 0});

    system.write("cpufreq/policy4/cpuinfo_max_freq", garbage);
    system.write("cpufreq/policy6/related_cpus", garbage);
    CHECK(classes(system) == "little 0-3 big 4,6-7");
  }
}

TEST_CASE("the caches are the smallest among the cores that will be busy") {
  const FakeSystem system(snapdragon());
  const auto caches = [&](PowerMode mode, uint32_t threads, const char* allowed = "0-7") {
    return plan_power(phone(system, allowed), mode, threads).caches;
  };
  CHECK(caches(High, 0) == CacheBytes{64 << 10, 256 << 10, 0});
  CHECK(caches(High, 0, "0,7") == CacheBytes{64 << 10, 512 << 10, 0});
  CHECK(caches(NoBind, 2) == CacheBytes{64 << 10, 256 << 10, 0});
  CHECK(caches(Low, 1) == CacheBytes{32 << 10, 128 << 10, 0});
  CHECK(caches(Full, 0) == CacheBytes{32 << 10, 128 << 10, 0});
}

TEST_CASE("a quota lowers the default number of threads, and more get a warning") {
  Machine machine = phone(FakeSystem(rk3588()));
  machine.quota = 2.5;
  CHECK(outcome(machine, NoBind) == "no-bind 2 on 0-7");
  CHECK(outcome(machine, Full) == "full 2 on 4-7");
  CHECK(outcome(machine, High, 2) == "high 2 on 4-7");
  CHECK(outcome(machine, High, 3) == "high 3 on 4-7!");
  CHECK(mentions(warning(machine, High, 3), "quota of 2.5 cores"));
  machine.quota = 0.2;
  CHECK(outcome(machine, Low) == "low 1 on 0-3");
  CHECK(outcome(machine, Low, 1) == "low 1 on 0-3");
  machine.quota = 1e15;
  CHECK(outcome(machine, NoBind) == "no-bind 8 on 0-7");
}

}  // namespace
}  // namespace tenon::core::test

// Real threads on this machine's real cores, which a fake sysfs calls little and big.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include <doctest/doctest.h>
#include <sched.h>

#include "cache/backend_cache.hpp"
#include "schedule/saving.hpp"
#include "tests/core/fake_system.hpp"
#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

/// Asks the kernel without the code under test.
CoreSet real_mask() {
  cpu_set_t mask{};
  CoreSet cores;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (size_t core = 0; core < cores.size(); ++core) {
      cores[core] = CPU_ISSET(core, &mask);
    }
  }
  return cores;
}

CoreSet first_of(const CoreSet& cores) {
  return CoreSet().set(numbers_of(cores).at(0));
}

/// Where a thread was.
struct Sighting {
  static Sighting now() { return {real_mask(), static_cast<size_t>(sched_getcpu())}; }

  bool is_on(const CoreSet& cores) const { return mask == cores && cores.test(core); }

  CoreSet mask;
  size_t core = 0;
};

/// Of the caller and of a worker, inside the bodies of one loop on a team of two.
std::array<Sighting, 2> sight(ThreadTeam& team) {
  struct Seen {
    std::array<Sighting, 2> sightings;
    std::array<std::atomic<bool>, 2> has_come{};
  } seen;
  const auto body = [](void* context, size_t /*index*/, uint32_t worker) {
    auto& shared = *static_cast<Seen*>(context);
    if (!shared.has_come.at(worker).exchange(true)) {
      shared.sightings.at(worker) = Sighting::now();
    }
    if (!shared.has_come.at(1 - worker)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  team.parallel_for(60000, body, &seen);
  return seen.sightings;
}

bool both_are_on(ThreadTeam& team, const CoreSet& cores) {
  return std::ranges::all_of(sight(team), [&](const Sighting& seen) { return seen.is_on(cores); });
}

/// Notes the thread and the caches of the proxy's last run.
struct Witness : Proxy {
  Witness() {
    self = this;
    table.run = [](const tenon_host* host, const tenon_run* run) {
      self->sighting = Sighting::now();
      self->l2_bytes = host->cpu->cache_bytes[1];
      return self->fails ? tenon_status{TENON_FAILED} : self->reference.run(host, run);
    };
  }

  static inline Witness* self = nullptr;
  Sighting sighting;
  uint64_t l2_bytes = 0;
  bool fails = false;
};

Runner witnessed_runner(const FakeSystem& system, const char* mode) {
  Options options = Proxy::options({{"power", mode}});
  options.system_root = system.root();
  Net net;
  return Runner(net.done({net.op(Op::Relu, {net.in({2})})}), options);
}

TEST_CASE("a team's threads stay on its cores, and the next team finds them free") {
  if (real_cores_as_little_and_big().empty()) {
    return;
  }
  const CoreSet all = real_mask();
  ThreadTeam unbound(2);
  for (const CoreSet& cores : {first_of(all), all & ~first_of(all)}) {
    ThreadTeam team(2, cores);
    team.enlist_caller();
    CHECK(both_are_on(team, cores));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // The worker leaves meanwhile.
    CHECK(both_are_on(team, cores));
    CHECK(!team.was_refused());
    team.dismiss();
    CHECK(real_mask() == all);
    CHECK(both_are_on(unbound, all));
    unbound.dismiss();
  }
}

TEST_CASE("a worker that was about to leave helps with a loop that has just opened") {
  if (real_cores_as_little_and_big().empty()) {
    return;
  }
  // On one core, the worker waits to run while the caller is busy, and its patience runs out.
  const CoreSet core = first_of(real_mask());
  ThreadTeam team(2, core);
  team.enlist_caller();
  for (int busy_us = 2000; busy_us < 6000; busy_us += 100) {
    REQUIRE(both_are_on(team, core));
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(busy_us);
    while (std::chrono::steady_clock::now() < end) {
    }
  }
}

TEST_CASE("a team whose cores cannot be had still works, and says so") {
  if (real_cores_as_little_and_big().empty()) {
    return;
  }
  const CoreSet all = real_mask();
  ThreadTeam team(2, ~all);
  CHECK(both_are_on(team, all));
  CHECK(team.was_refused());
}

TEST_CASE(
    "models run on their own modes' cores, are told those cores' caches, and free the caller") {
  const std::vector<Cluster> clusters = real_cores_as_little_and_big();
  if (clusters.empty()) {
    return;
  }
  const FakeSystem system(clusters);
  const CoreSet all = real_mask();
  Witness witness;
  Runner low = witnessed_runner(system, "low");
  Runner high = witnessed_runner(system, "high");
  Runner unbound = witnessed_runner(system, "no-bind");
  const std::vector inputs{floats({2}, {-1, 2})};
  const auto check = [&](Runner& runner, const CoreSet& cores, uint64_t l2_kibibytes) {
    CHECK(runner.run(inputs) == Floats{0, 2});
    CHECK(witness.sighting.is_on(cores));
    CHECK(witness.l2_bytes == l2_kibibytes << 10);
    CHECK(real_mask() == all);
    CHECK(runner.model->warnings().empty());
  };
  for (int round = 0; round < 2; ++round) {
    check(low, first_of(all), clusters[0].l2_kibibytes);
    check(high, all & ~first_of(all), clusters[1].l2_kibibytes);
    check(unbound, all, clusters[0].l2_kibibytes);
  }

  witness.fails = true;
  CHECK_THROWS_AS(low.run(inputs), Error);
  CHECK(real_mask() == all);
}

TEST_CASE("a caller that its app has bound elsewhere stays there, with one warning") {
  const std::vector<Cluster> clusters = real_cores_as_little_and_big();
  if (clusters.empty()) {
    return;
  }
  const FakeSystem system(clusters);
  const CoreSet little = first_of(real_mask());
  const Witness witness;
  Runner high = witnessed_runner(system, "high");
  const std::vector inputs{floats({2}, {-1, 2})};

  Binding by_app;
  REQUIRE(by_app.bind(little));
  for (int round = 0; round < 2; ++round) {
    high.run(inputs);
    CHECK(witness.sighting.is_on(little));
    CHECK(high.trace.was_binding_refused);
    CHECK(real_mask() == little);
  }
  REQUIRE(high.model->warnings().size() == 1);
  CHECK(mentions(high.model->warnings()[0], "high fell back to no-bind"));

  by_app.release();
  high.run(inputs);
  CHECK(!high.trace.was_binding_refused);
}

TEST_CASE("a file compiled for one cluster's caches gives the right results on the other's") {
  const std::vector<Cluster> clusters = real_cores_as_little_and_big();
  if (clusters.empty()) {
    return;
  }
  const FakeSystem system(clusters);
  Net net;
  const ValueId image =
      net.conv(net.conv(net.conv(net.in({1, 32, 24, 24}), 48, 3), 96, 1), 8, 3, 2);
  const Graph graph = net.done(
      {net.op(Op::MatMul, {net.reshape(image, {4, 288}), net.weights({288, 200})},
              {attribute::flag("transpose_a", false), attribute::flag("transpose_b", false)})});
  const std::vector inputs{random_floats({1, 32, 24, 24}, 1)};
  const Floats expected = Runner(graph).run(inputs);
  const CoreSet all = real_mask();

  const std::string path = system.root() + "/model.tenon";
  for (const auto& [saved_for, run_on] : {std::pair{"low", "high"}, {"high", "low"}}) {
    save_model(Model(source_of(graph), system.options({{"power", saved_for}})), path, {});
    CHECK(real_mask() == all);
    Session loaded(
        std::make_shared<const Model>(open_model_file(path), system.options({{"power", run_on}})));
    loaded.run(views_of(inputs));
    const auto* result = static_cast<const float*>(loaded.outputs()[0].data);
    CHECK(relative_error({result, result + expected.size()}, expected) < 1e-5);
    CHECK(loaded.model().backends()[0].cache()->hits > 0);
    CHECK(loaded.model().warnings().empty());
  }
}

}  // namespace
}  // namespace tenon::core::test

#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "placement/decision.hpp"
#include "tests/core/fake_system.hpp"
#include "tests/core/paced_plugins.hpp"

namespace tenon::core::test {
namespace {

/// An extent of -1 is left open.
Graph chain(const std::vector<Op>& ops, int64_t extent = 4) {
  Net net;
  ValueId value = net.in({extent});
  for (const Op op : ops) {
    value = net.op(op, {value});
  }
  return net.done({value});
}

Graph sin_then_cos(int64_t extent = 4) {
  return chain({Op::Sin, Op::Sin, Op::Cos, Op::Cos}, extent);
}

/// Each is quick at one half of sin_then_cos.
void make_complementary(PacedPlugins& plugins, double slow_us = 10'000) {
  plugins.left.node_us = {{Op::Sin, 10}, {Op::Cos, slow_us}};
  plugins.right.node_us = {{Op::Sin, 2 * slow_us}, {Op::Cos, 10}};
}

void state_true_costs(PacedPlugins& plugins) {
  plugins.left.stated_us = plugins.left.node_us;
  plugins.right.stated_us = plugins.right.node_us;
}

/// Plans with times that are reckoned, so that no result depends on the clock.
class Reckoner {
 public:
  Reckoner(PacedPlugins& plugins, Graph graph, Settings settings = {})
      : plugins_(plugins), model_(source_of(std::move(graph)), PacedPlugins::options(settings)) {}

  /// The first letter of each node's backend.
  std::string place(int64_t extent = 4) {
    const auto function = model_.function_for({{extent}});
    Planner& planner = *function->stages.front().planner;
    const PlanKey key{{{extent}}, std::vector(planner.graph().symbols.size(), extent)};
    plan_ = planner.plan_for(key, {}, [&](LoadedPlan& candidate, bool profiles) {
      return plugins_.reckon(*candidate.plan, profiles);
    });
    std::string letters;
    for (const Origin& origin : plan_->placement->lowering.origins) {
      letters += model_.backends()[origin.backend].name().front();
    }
    return letters;
  }

  double us() const {
    double total = 0;
    for (const PartitionRun& run : plugins_.reckon(*plan_, false)) {
      total += run.us;
    }
    return total;
  }

  const Decision& decision() const { return *plan_->decision; }

 private:
  PacedPlugins& plugins_;
  Model model_;
  std::shared_ptr<const Plan> plan_;
};

TEST_CASE("auto splits a model by stated costs alone, and then runs nothing") {
  PacedPlugins plugins;
  make_complementary(plugins);
  state_true_costs(plugins);
  Reckoner reckoner(plugins, sin_then_cos(), {{"measure", "false"}});
  CHECK(reckoner.place() == "llrr");
  CHECK(reckoner.decision().basis == Decision::Basis::Costs);
  CHECK(plugins.left.runs + plugins.right.runs == 0);
}

TEST_CASE("auto finds the split from whatever a plugin tells") {
  PacedPlugins plugins;
  make_complementary(plugins);
  SUBCASE("steps' times, and no costs") {}
  SUBCASE("costs, and no steps' times") {
    state_true_costs(plugins);
    plugins.left.times_steps = plugins.right.times_steps = false;
  }
  SUBCASE("costs that say the opposite") {
    plugins.left.stated_us = {{Op::Sin, 1000}, {Op::Cos, 10}};
    plugins.right.stated_us = {{Op::Sin, 10}, {Op::Cos, 1000}};
  }
  Reckoner reckoner(plugins, sin_then_cos());
  CHECK(reckoner.place() == "llrr");
  const Decision& decision = reckoner.decision();
  CHECK(decision.basis == Decision::Basis::Measured);
  CHECK(decision.contenders[decision.winner].measured_us == doctest::Approx(40));
}

TEST_CASE("auto does not split where calls or transfers cost more than it saves") {
  PacedPlugins plugins;
  make_complementary(plugins, 1000);
  state_true_costs(plugins);
  SUBCASE("calls") {
    plugins.left.call_us = plugins.right.call_us = 5000;
  }
  SUBCASE("transfers") {
    plugins.left.byte_us = plugins.right.byte_us = 0.01;
  }
  plugins.left.times_steps = plugins.right.times_steps = true;
  CHECK(Reckoner(plugins, sin_then_cos(1 << 16)).place(1 << 16) == "llll");
  plugins.left.times_steps = plugins.right.times_steps = false;
  CHECK(Reckoner(plugins, sin_then_cos(1 << 16)).place(1 << 16) == "llll");
}

TEST_CASE("auto compiles nothing on a backend whose own costs rule it out") {
  PacedPlugins plugins;
  plugins.left.node_us = {{Op::Sin, 5000}, {Op::Cos, 5000}};
  plugins.right.node_us = {{Op::Sin, 100}, {Op::Cos, 100}};
  state_true_costs(plugins);
  CHECK(Reckoner(plugins, sin_then_cos()).place() == "rrrr");
  CHECK(plugins.left.compiles == 0);
}

TEST_CASE("auto is never slower than the best single backend, whatever the paces") {
  const std::vector kinds{Op::Sin, Op::Cos, Op::Tanh, Op::Atan};
  int wins = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::minstd_rand random(seed + 1);
    const auto draw_us = [&] { return static_cast<double>(20U << (random() % 8)); };
    PacedPlugins plugins;
    for (Pace* pace : {&plugins.left, &plugins.right}) {
      const bool states_costs = random() % 2 == 0;
      for (const Op op : kinds) {
        pace->node_us[op] = draw_us();
        // From half of the truth to three times it.
        const double error = static_cast<double>(1 + random() % 6) / 2;
        pace->stated_us[op] = states_costs ? pace->node_us[op] * error : 0;
      }
      pace->call_us = draw_us();
      pace->times_steps = random() % 2 == 0;
    }
    plugins.left.declined = {kinds[random() % kinds.size()]};
    std::vector<Op> ops(12);
    std::ranges::generate(ops, [&] { return kinds[random() % kinds.size()]; });

    const auto us_with = [&](std::string_view backend) {
      Reckoner reckoner(plugins, chain(ops), {{"backend", backend}});
      reckoner.place();
      return reckoner.us();
    };
    const double left_us = us_with("left,right");
    const double auto_us = us_with("auto,left,right");
    double right_us = plugins.right.call_us;
    for (const Op op : ops) {
      right_us += plugins.right.node_us[op];
    }
    CHECK(auto_us <= std::min(left_us, right_us));
    wins += auto_us < 0.9 * std::min(left_us, right_us) ? 1 : 0;
  }
  CHECK(wins > 10);
}

TEST_CASE("one decision serves sizes of about the same work, and others get their own") {
  PacedPlugins plugins;
  plugins.left.call_us = 500;
  plugins.right.byte_us = 0.01;
  Reckoner reckoner(plugins, sin_then_cos(-1));
  CHECK(reckoner.place(4) == "rrrr");
  const int runs = plugins.left.runs + plugins.right.runs;
  CHECK(reckoner.place(5) == "rrrr");
  CHECK(plugins.left.runs + plugins.right.runs == runs);
  CHECK(reckoner.place(1 << 20) == "llll");
}

TEST_CASE("a measured decision is remembered for the same model and settings only") {
  const FakeSystem folder;
  PacedPlugins plugins;
  make_complementary(plugins);
  const auto basis_of = [&](const Graph& graph, std::string_view precision) {
    Reckoner reckoner(plugins, graph,
                      {{"cache", "true"}, {"cache_dir", folder.root()}, {"precision", precision}});
    plugins.left.runs = 0;
    CHECK(reckoner.place().starts_with("llrr"));
    CHECK((plugins.left.runs == 0) == (reckoner.decision().basis == Decision::Basis::Remembered));
    CHECK(reckoner.decision().contenders[reckoner.decision().winner].measured_us >= 40);
    return reckoner.decision().basis;
  };
  CHECK(basis_of(sin_then_cos(), "fp32") == Decision::Basis::Measured);
  CHECK(basis_of(sin_then_cos(), "fp32") == Decision::Basis::Remembered);
  CHECK(basis_of(sin_then_cos(), "fp16") == Decision::Basis::Measured);
  CHECK(basis_of(chain({Op::Sin, Op::Sin, Op::Cos, Op::Cos, Op::Cos}), "fp32") ==
        Decision::Basis::Measured);
}

/// The last in the list is the faster, so what it loses would fall past the other.
void favour_right(PacedPlugins& plugins) {
  plugins.left.node_us = {{Op::Sin, 5000}, {Op::Cos, 5000}};
  plugins.right.node_us = {{Op::Sin, 100}, {Op::Cos, 100}};
  state_true_costs(plugins);
}

TEST_CASE("a backend that fails to compile gives way to the next best, and is not remembered") {
  const FakeSystem folder;
  PacedPlugins plugins;
  favour_right(plugins);
  const auto place = [&](std::string_view measure) {
    Reckoner reckoner(plugins, sin_then_cos(),
                      {{"cache", "true"}, {"cache_dir", folder.root()}, {"measure", measure}});
    return reckoner.place();
  };
  // The second round finds a decision for `right` in the cache.
  for (const tenon_status status : {TENON_OUT_OF_MEMORY, TENON_DEVICE_LOST}) {
    plugins.right.compile_status = status;
    CHECK(place("false") == "llll");
    CHECK(place("true") == "llll");
    plugins.right.compile_status = TENON_OK;
    CHECK(place("true") == "rrrr");
  }
}

TEST_CASE("a size that the chosen backend declines is placed afresh") {
  for (const char* strict : {"false", "true"}) {
    PacedPlugins plugins;
    favour_right(plugins);
    Reckoner reckoner(plugins, sin_then_cos(-1), {{"strict", strict}});
    CHECK(reckoner.place(4) == "rrrr");
    plugins.right.declined = {Op::Cos};
    CHECK(reckoner.place(5) == "rrll");
    plugins.right.declined = {};
    CHECK(reckoner.place(6) == "rrrr");
  }
}

TEST_CASE("a stored decision that does not fit is not used") {
  const std::string bytes = serialize({{}, {0, 1, 1}, {{{1, 2}, 5, 6}}, 0});
  CHECK(parse_decision(bytes, 3, 2).value_or(Decision()).first_backends ==
        std::vector<uint32_t>{0, 1, 1});
  CHECK(!parse_decision(bytes, 4, 2));
  CHECK(!parse_decision(bytes, 3, 3));
  CHECK(!parse_decision("0 2 1 0 1 2 5 6 ", 3, 2));
  for (size_t length = 0; length < bytes.size(); ++length) {
    CHECK(!parse_decision(std::string_view(bytes).substr(0, length), 3, 2));
  }
}

/// Runs it for real, and checks the result against `reference` alone.
std::unique_ptr<Runner> run_auto_checked(const Graph& graph, Settings settings = {}) {
  const std::vector inputs{random_floats({4}, 1)};
  auto runner = std::make_unique<Runner>(graph, PacedPlugins::options(settings));
  CHECK(runner->run(inputs) == Runner(graph).run(inputs));
  return runner;
}

TEST_CASE("a session under auto measures, splits, and reports only the run that counts") {
  PacedPlugins plugins;
  make_complementary(plugins, 25'000);
  const auto runner = run_auto_checked(sin_then_cos());
  CHECK(runner->steps() == Names{"left:Sin", "left:Sin", "right:Cos", "right:Cos"});
  CHECK(runner->trace.steps[0].calls == 1);
  CHECK(runner->trace.decisions.size() == 1);
  CHECK(runner->model->warnings().empty());
}

TEST_CASE("auto passes over a backend that fails or is lost, and does not remember that") {
  const FakeSystem folder;
  PacedPlugins plugins;
  plugins.left.stated_us = {{Op::Sin, 1}, {Op::Cos, 1}};
  plugins.right.stated_us = {{Op::Sin, 100}, {Op::Cos, 100}};
  for (const tenon_status status : {TENON_OUT_OF_MEMORY, TENON_DEVICE_LOST}) {
    plugins.left.run_status = status;
    const auto runner =
        run_auto_checked(sin_then_cos(), {{"cache", "true"}, {"cache_dir", folder.root()}});
    CHECK(runner->steps() == Names{"right:Sin", "right:Sin", "right:Cos", "right:Cos"});
    CHECK(runner->trace.decisions.at(0)->contenders.at(0).failure == "left: told to fail");
  }
  plugins.left.run_status = plugins.right.run_status = TENON_OUT_OF_MEMORY;
  CHECK(failure_of([] { run_auto_checked(sin_then_cos()); }) == "left: told to fail");
}

TEST_CASE("what no named backend takes falls back with their reasons, or fails if strict") {
  PacedPlugins plugins;
  plugins.left.declined = plugins.right.declined = {Op::Cos};
  const auto runner = std::make_unique<Runner>(chain({Op::Sin, Op::Cos}), PacedPlugins::options());
  runner->run({random_floats({4}, 1)});
  CHECK(runner->trace.steps.at(1).backend >= 2);
  CHECK(runner->trace.steps[1].declined.size() >= 2);
  CHECK(mentions(failure_of([] { run_auto_checked(sin_then_cos(), {{"strict", "true"}}); }),
                 "left: told to decline; right: told to decline"));
}

TEST_CASE("auto alone leaves out a device that has only fp16, unless fp16 is permitted") {
  PacedPlugins plugins;
  plugins.left.precisions = TENON_PRECISION_FP16;
  const auto opens_left = [](std::string_view precision) {
    const Options options = PacedPlugins::options({{"backend", "auto"}, {"precision", precision}});
    return BackendList(options, Log(options.log))[0].name() == "left";
  };
  CHECK(!opens_left("auto"));
  CHECK(opens_left("fp16"));
}

TEST_CASE("auto must come first in a list") {
  CHECK(mentions(failure_of([] { make_options({{"backend", "cpu,auto"}}); }), "must come first"));
}

}  // namespace
}  // namespace tenon::core::test

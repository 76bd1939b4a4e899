// What cannot be seen of isolation through the apps' API.
#include <numeric>

#include <doctest/doctest.h>

#include "loader/catalog.hpp"
#include "loader/library.hpp"
#include "schedule/bound_graph.hpp"
#include "tests/core/allocation_counter.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

const Extents kPicture{1, 16, 32, 32};

Graph convolution() {
  Net net;
  return net.done({net.op(Op::Relu, {net.conv(net.in(kPicture), 16, 3)})});
}

TEST_CASE("a warm isolated run allocates nothing in the app") {
  Runner runner(convolution(), make_options({{"isolate", "true"}, {"backend", "cpu,reference"}}));
  REQUIRE(runner.model->backends()[0].is_isolated());
  const std::vector inputs{random_floats(kPicture, 1)};
  const std::vector views = views_of(inputs);
  runner.session.run(views);
  const uint64_t before = allocation_count();
  for (int round = 0; round < 10; ++round) {
    runner.session.run(views);
  }
  CHECK(allocation_count() == before);
  CHECK(!runner.model->backends()[0].is_lost());
}

TEST_CASE("answers keep their costs and reasons, and a constant crosses only once") {
  const Graph graph = convolution();
  const BoundGraph bound(graph, {&kPicture, 1}, {});
  std::vector<NodeId> nodes(graph.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  const GraphView view(bound, nodes, graph.outputs);
  const Log log({.min_level = TENON_LOG_ERROR});
  const BackendList here(make_options(), log);
  const BackendList there(make_options({{"isolate", "true"}, {"backend", "cpu,reference"}}), log);
  const std::vector<Answer> expected = here[0].ask(view.graph(), nodes);
  CHECK((expected.back().cost_us > 0 || &here[0] == &here.reference()));

  for (int round = 0; round < 2; ++round) {
    const std::vector<Answer> answers = there[0].ask(view.graph(), nodes);
    REQUIRE(answers.size() == expected.size());
    for (size_t i = 0; i < answers.size(); ++i) {
      CHECK(answers[i].refusal == expected[i].refusal);
      CHECK(answers[i].cost_us == expected[i].cost_us);
    }
    // To send one again would now be a crash.
    for (const tenon_value* value : std::span(view.graph().values, view.graph().value_count)) {
      const_cast<tenon_value*>(value)->data = nullptr;
    }
  }
}

TEST_CASE("a plugin that is registered by its entry point cannot be isolated") {
  Options options = make_options({{"isolate", "true"}, {"backend", "registered"}});
  const Library library = load_library(Catalog({}, options.plugin_folders).find("reference").path);
  options.offered_plugins.push_back({"registered", "", library.entry});
  CHECK(mentions(failure_of([&] { Runner(convolution(), options); }),
                 "registered cannot be isolated, since it is registered by its entry point"));
}

}  // namespace
}  // namespace tenon::core::test

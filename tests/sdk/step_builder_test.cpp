#include <algorithm>
#include <array>

#include <doctest/doctest.h>

#include <tenon/sdk/backend.hpp>

#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

/// The least that a vendor writes. It adds and negates, in place where that is allowed, and joins
/// vectors with a step for each.
class TinyBackend {
 public:
  static constexpr sdk::PluginInfo kInfo{.name = "tiny", .version = "1"};

  static std::vector<sdk::Device> devices(sdk::Host /*host*/) { return {{"tiny"}}; }
  TinyBackend(sdk::Host /*host*/, const sdk::Config& /*config*/) {}

  static sdk::Answer supports(const sdk::Node& /*node*/) { return sdk::accept(); }

  static void compile(sdk::StepBuilder& steps, bool /*fuse*/) {
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      const sdk::Node node = steps.graph().node(i);
      if (node.op() == Op::Reshape) {
        steps.alias(node);
        continue;
      }
      if (node.op() == Op::Concat) {
        join(steps, node);
        continue;
      }
      const sdk::Slot a = steps.read(node.input(0));
      const sdk::Slot b = steps.read_optional(node, 1);
      const sdk::Slot y = steps.write_over(node.output(), node.input(0));
      steps.add("tiny", DType::Float32, node,
                [=, count = node.output().count()](const sdk::Frame& frame) {
                  for (int64_t j = 0; j < count; ++j) {
                    const float* other = frame.data<const float>(b);
                    const float value = frame.data<const float>(a)[j];
                    frame.data<float>(y)[j] = other != nullptr ? value + other[j] : -value;
                  }
                });
    }
  }

 private:
  static void join(sdk::StepBuilder& steps, const sdk::Node& node) {
    int64_t offset = 0;
    for (size_t i = 0; i < node.input_count(); ++i) {
      const sdk::Slot part = steps.read(node.input(i));
      const sdk::Slot whole = steps.write(node.output());
      const int64_t count = node.input(i).count();
      steps.add("part", DType::Float32, node, [=](const sdk::Frame& frame) {
        std::copy_n(frame.data<const float>(part), count, frame.data<float>(whole) + offset);
      });
      offset += count;
    }
  }
};

Options tiny_options() {
  Options options = make_options({{"backend", "tiny"}, {"strict", "true"}, {"disable", "all"}});
  options.offered_plugins.push_back({"tiny", "", sdk::plugin_table<TinyBackend>});
  return options;
}

TEST_CASE("a step overwrites its operand only when nothing else needs it") {
  Net net;
  const ValueId first = net.op(Op::Neg, {net.in({16})});
  const ValueId second = net.op(Op::Neg, {first});
  const ValueId third = net.op(Op::Neg, {second});
  SUBCASE("a chain") {
    Runner runner(net.done({net.op(Op::Neg, {third})}), tiny_options());
    CHECK(runner.run({floats({16}, Floats(16, 3))}) == Floats(16, 3));
    CHECK(runner.trace.arena_bytes == 64);
  }
  SUBCASE("a value read again under another shape") {
    const ValueId sum = net.op(Op::Add, {net.reshape(first, {4, 4}), net.reshape(third, {4, 4})});
    Runner runner(net.done({sum}), tiny_options());
    CHECK(runner.run({floats({16}, Floats(16, 3))}) == Floats(16, -6));
    CHECK(runner.trace.arena_bytes == 128);
  }
}

TEST_CASE("a reshaped output is written directly, and copied only if its bytes are taken") {
  Net net;
  const ValueId x = net.in({4});
  const ValueId y = net.op(Op::Neg, {x});
  Runner runner(net.done({net.reshape(y, {2, 2}), net.reshape(x, {2, 2}), y}), tiny_options());
  CHECK(runner.run({floats({4}, {1, 2, 3, 4})}) == Floats{-1, -2, -3, -4});
  CHECK(runner.output(1) == Floats{1, 2, 3, 4});
  CHECK(runner.output(2) == Floats{-1, -2, -3, -4});
  CHECK(runner.steps() == Names{"tiny:Neg", "tiny:Reshape", "tiny:Reshape"});
}

TEST_CASE("several steps may each write a part of one value") {
  Net net;
  const ValueId x = net.in({2});
  const ValueId joined =
      net.op(Op::Concat, {x, net.op(Op::Neg, {x})}, {attribute::integer("axis", 0)});
  Runner runner(net.done({net.op(Op::Neg, {joined})}), tiny_options());
  CHECK(runner.run({floats({2}, {1, 2})}) == Floats{-1, -2, 1, 2});
}

TEST_CASE("an input that a node lacks has no quantization") {
  const tenon_quantization given{};
  const std::array quantizations{&given, &given};
  const uint32_t input = 0;
  auto node = make_versioned<tenon_node>();
  node.inputs = &input;
  node.input_count = node.output_count = 1;
  node.quantizations = quantizations.data();
  const tenon_node* nodes = &node;
  auto graph = make_versioned<tenon_graph>();
  graph.nodes = &nodes;
  CHECK(sdk::Node(graph, 0).input_quantization(0) == &given);
  CHECK(sdk::Node(graph, 0).input_quantization(1) == nullptr);
}

static_assert(TENON_ABI_MINOR == 0,
              "keep the rules for additions in docs/architecture.md, and test them here");

TEST_CASE("the SDK declines what it does not declare") {
  tenon_attribute attribute{"form", "erf", TENON_ATTRIBUTE_TEXT, 3};
  auto node = make_versioned<tenon_node>();
  node.op = TENON_OP_GELU;
  node.attributes = &attribute;
  node.attribute_count = 1;
  const tenon_node* nodes = &node;
  auto graph = make_versioned<tenon_graph>();
  graph.nodes = &nodes;
  const auto is_accepted = [&] { return sdk::check_declared({graph, 0}, false).accepted; };
  CHECK(is_accepted());
  attribute.data = "fast";
  CHECK_FALSE(is_accepted());
  attribute = {"sharpness", "erf", TENON_ATTRIBUTE_TEXT, 3};
  CHECK_FALSE(is_accepted());
  node.attribute_count = 0;
  node.op = 999;
  CHECK_FALSE(is_accepted());
}

}  // namespace
}  // namespace tenon::core::test

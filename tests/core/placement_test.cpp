#include <algorithm>

#include <doctest/doctest.h>

#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

/// Runs a graph of one input on the proxy, and checks the result against `reference` alone.
std::unique_ptr<Runner> run_checked(const Graph& graph, Settings settings = {}) {
  const std::vector inputs{random_floats(to_extents(graph.values[graph.inputs[0]].shape), 1)};
  auto runner = std::make_unique<Runner>(graph, Proxy::options(settings));
  CHECK(relative_error(runner->run(inputs), Runner(graph).run(inputs)) < 1e-6);
  return runner;
}

Graph relu_exp_tanh() {
  Net net;
  return net.done({net.op(Op::Tanh, {net.op(Op::Exp, {net.op(Op::Relu, {net.in({5})})})})});
}

TEST_CASE("a declined node goes to the next backend, with the reason") {
  Proxy proxy;
  proxy.declined = {Op::Exp};
  const auto runner = run_checked(relu_exp_tanh());
  CHECK(runner->steps() == Names{"proxy:Relu", "reference:Exp", "proxy:Tanh"});
  CHECK(runner->trace.steps[0].declined.empty());
  CHECK(runner->trace.steps[1].declined == std::vector<Refusal>{{0, "told to decline"}});
}

TEST_CASE("strict mode fails with the node and the reason") {
  Proxy proxy;
  proxy.declined = {Op::Exp};
  const std::string message =
      failure_of([] { run_checked(relu_exp_tanh(), {{"backend", "proxy"}, {"strict", "true"}}); });
  CHECK(mentions(message, "Exp \"Exp1\": proxy: told to decline"));
}

TEST_CASE("a partition that fails to compile is placed again") {
  Proxy proxy;
  proxy.declined = {Op::Exp};
  proxy.uncompilable = {Op::Tanh};
  const auto runner = run_checked(relu_exp_tanh());
  CHECK(runner->steps() == Names{"proxy:Relu", "reference:Exp", "reference:Tanh"});
  CHECK(runner->trace.steps[2].declined[0].reason == "compiling failed: the compiler gave up");
}

TEST_CASE("a plugin that learns what its compiler rejects loses only those nodes") {
  Proxy proxy;
  proxy.uncompilable = {Op::Exp};
  proxy.learns = true;
  const auto runner = run_checked(relu_exp_tanh());
  CHECK(runner->steps() == Names{"proxy:Relu", "reference:Exp", "proxy:Tanh"});
  CHECK(runner->trace.steps[1].declined == std::vector<Refusal>{{0, "told to decline"}});
}

TEST_CASE("an NPU keeps its largest part, and no other that is too small to repay its transfers") {
  Proxy proxy;
  proxy.declined = {Op::Tanh};
  proxy.table.export_program = [](auto...) -> tenon_status { return TENON_FAILED; };
  proxy.table.import_program = [](auto...) -> tenon_status { return TENON_STALE_BLOB; };
  const auto count_npu_parts = [](int64_t channels, Settings settings) {
    Net net;
    ValueId x = net.conv(net.in({1, channels, 16, 16}), channels, 3);
    x = net.op(Op::Relu, {net.op(Op::Tanh, {x})});
    x = net.conv(net.op(Op::Tanh, {x}), channels, 5);
    Runner runner(net.done({x}), Proxy::options(settings));
    runner.run({random_floats({1, channels, 16, 16}, 1)});
    const auto is_island = [](const TracedStep& step) {
      return std::ranges::any_of(step.declined, [](const Refusal& refusal) {
        return mentions(refusal.reason, "repay its transfers");
      });
    };
    const auto parts = std::ranges::count(runner.trace.steps, 0U, &TracedStep::backend);
    CHECK(std::ranges::any_of(runner.trace.steps, is_island) == (parts < 3));
    CHECK(std::ranges::count(runner.steps(), "proxy:Conv") > 0);
    return parts;
  };
  CHECK(count_npu_parts(2, {{"backend", "proxy"}, {"threads", "1"}}) == 1);
  CHECK(count_npu_parts(48, {{"backend", "proxy"}, {"threads", "1"}}) == 2);
  // Nothing is too small to beat `reference`.
  CHECK(count_npu_parts(2, {{"backend", "proxy,reference"}}) == 3);
}

TEST_CASE("the device's number is not meant for a CPU that is listed beside another backend") {
  Proxy proxy;
  proxy.devices = 2;
  for (const char* list : {"proxy,cpu", "auto"}) {
    const Options options = Proxy::options({{"backend", list}, {"device", "1"}});
    CHECK(BackendList(options, Log(options.log))[0].name() == "proxy");
  }
}

TEST_CASE("a run that loses its device finishes on the next backend, as do later ones") {
  Proxy proxy;
  proxy.act_as_device();
  proxy.declined = {Op::Exp};
  const std::vector inputs{random_floats({5}, 1)};
  Runner runner(relu_exp_tanh(), Proxy::options());
  Session other(runner.model);
  const Floats expected = runner.run(inputs);
  other.run(views_of(inputs));

  int calls = 0;
  proxy.before_run = [&](const tenon_host& host) -> tenon_status {
    host.fail(&host, "it was unplugged");
    return ++calls == 1 ? TENON_OK : TENON_DEVICE_LOST;
  };
  CHECK(runner.run(inputs) == expected);
  CHECK(runner.steps() == Names{"reference:Relu", "reference:Exp", "reference:Tanh"});
  CHECK(runner.trace.steps.at(0).declined == std::vector<Refusal>{{0, "it was unplugged"}});
  CHECK(runner.model->warnings() ==
        Names{"proxy was lost, and this model does without it: it was unplugged"});

  other.run(views_of(inputs));
  CHECK(static_cast<const float*>(other.outputs()[0].data)[4] == expected[4]);
  CHECK(calls == 2);
}

TEST_CASE("strict mode fails when its device is lost") {
  Proxy proxy;
  proxy.act_as_device();
  proxy.before_run = [](const tenon_host& host) -> tenon_status {
    host.fail(&host, "it was unplugged");
    return TENON_DEVICE_LOST;
  };
  const std::string message =
      failure_of([] { run_checked(relu_exp_tanh(), {{"backend", "proxy"}, {"strict", "true"}}); });
  CHECK(mentions(message, "proxy: it was unplugged"));
}

TEST_CASE("a requested backend that takes nothing is a warning") {
  Proxy proxy;
  proxy.declined = {Op::Relu, Op::Exp, Op::Tanh};
  CHECK(run_checked(relu_exp_tanh())->model->warnings() ==
        Names{"proxy was selected, but runs no part of this model"});
}

TEST_CASE("a plugin without a device is a warning, and in strict mode an error") {
  Proxy proxy;
  proxy.has_device = false;
  CHECK(mentions(
      run_checked(relu_exp_tanh(), {{"backend", "npu,reference"}})->model->warnings().at(0),
      "proxy: the driver is missing"));
  CHECK(mentions(failure_of([] { run_checked(relu_exp_tanh(), {{"strict", "true"}}); }),
                 "the driver is missing"));
}

TEST_CASE("a device with only fp16 is used with a warning, but not when fp32 is asked for") {
  Proxy proxy;
  proxy.precisions = TENON_PRECISION_FP16;
  const auto automatic = run_checked(relu_exp_tanh());
  CHECK(automatic->steps().front() == "proxy:Relu");
  CHECK(mentions(automatic->model->warnings().at(0), "computes in fp16"));
  CHECK(run_checked(relu_exp_tanh(), {{"precision", "fp32"}})->steps().front() == "reference:Relu");
}

TEST_CASE("parallel branches do not multiply partitions") {
  Proxy proxy;
  proxy.declined = {Op::Exp};
  Net net;
  const ValueId x = net.in({5});
  const ValueId left = net.op(Op::Exp, {net.op(Op::Relu, {x})});
  const ValueId right = net.op(Op::Exp, {net.op(Op::Abs, {x})});
  CHECK(run_checked(net.done({net.op(Op::Add, {left, right})}))->trace.partition_count() == 3);
}

TEST_CASE("a declined composite is offered in parts, and moves on whole if one is declined") {
  Proxy proxy;
  Net net;
  const Graph graph = net.done({net.op(Op::Silu, {net.in({5})})});
  proxy.declined = {Op::Silu};
  const auto in_parts = run_checked(graph, {{"strict", "true"}});
  CHECK(in_parts->steps() == Names{"proxy:Sigmoid", "proxy:Mul"});
  CHECK(in_parts->trace.steps[0].declined.at(0).reason == "told to decline; it runs in parts");
  proxy.declined = {Op::Silu, Op::Sigmoid};
  CHECK(run_checked(graph)->steps() == Names{"reference:Silu"});
}

TEST_CASE("channels last costs one transpose in and one out, whatever lies between") {
  Proxy proxy;
  proxy.layout = TENON_LAYOUT_CHANNELS_LAST;
  Net net;
  const ValueId first = net.op(Op::Relu, {net.conv(net.in({2, 3, 6, 5}), 4, 3)});
  const ValueId gated = net.op(Op::Mul, {net.mean(first, {2, 3}), first});
  const ValueId shifted = net.op(Op::Add, {net.weights({4, 6, 5}), gated});
  const ValueId joined = net.op(Op::Concat, {first, shifted}, {attribute::integer("axis", 1)});
  const ValueId cut = net.op(
      Op::Slice, {joined},
      {attribute::integers("starts", {0, 1, 5, 0}), attribute::integers("steps", {1, 1, -2, 1}),
       attribute::integers("shape", {2, 7, 3, 4})});
  const ValueId padded = net.op(
      Op::Pad, {cut},
      {attribute::integers("pads", {0, 1, 0, 2, 0, 0, 1, 0}), attribute::text("mode", "edge")});
  const ValueId odds = net.op(Op::Softmax, {padded}, {attribute::integer("axis", 1)});
  const Names steps = run_checked(net.done({net.conv(odds, 3, 1)}))->steps();
  CHECK(std::ranges::count(steps, "proxy:Transpose") == 2);
  CHECK(steps.front() == "proxy:Transpose");
  CHECK(steps.back() == "proxy:Transpose");
}

TEST_CASE("a model's own transposes round a convolution cancel those of the layout") {
  Proxy proxy;
  proxy.layout = TENON_LAYOUT_CHANNELS_LAST;
  Net net;
  const ValueId y = net.conv(net.transpose(net.in({1, 6, 5, 3}), Extents{0, 3, 1, 2}), 4, 3);
  const ValueId back = net.transpose(net.op(Op::Relu, {y}), Extents{0, 2, 3, 1});
  CHECK(run_checked(net.done({back}))->steps() == Names{"proxy:Conv", "proxy:Relu"});
}

TEST_CASE("the layout does not spread to the tokens that are made from an image") {
  Proxy proxy;
  proxy.layout = TENON_LAYOUT_CHANNELS_LAST;
  Net net;
  const ValueId patches = net.reshape(net.conv(net.in({1, 3, 6, 5}), 4, 3), {1, 4, 30});
  ValueId tokens = net.op(Op::Relu, {net.transpose(patches, Extents{0, 2, 1})});
  for (int layer = 0; layer < 3; ++layer) {
    const ValueId normal = net.op(Op::LayerNorm, {tokens}, {attribute::real("epsilon", 1)});
    tokens = net.op(Op::Add, {tokens, normal});
  }
  CHECK(std::ranges::count(run_checked(net.done({tokens}))->steps(), "proxy:Transpose") <= 3);
}

TEST_CASE("a declined transpose of the layout runs on the next backend") {
  Proxy proxy;
  proxy.layout = TENON_LAYOUT_CHANNELS_LAST;
  proxy.declined = {Op::Transpose};
  Net net;
  CHECK(run_checked(net.done({net.conv(net.in({1, 3, 6, 5}), 4, 3)}))->steps() ==
        Names{"reference:Transpose", "proxy:Conv", "reference:Transpose"});
}

}  // namespace
}  // namespace tenon::core::test

// The option memory_limit.
#include <doctest/doctest.h>

#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

constexpr std::string_view kRemedy = "raise memory_limit";
constexpr int64_t kFloatsIn100K = 25 << 10;

Options within(std::string_view limit) {
  return make_options({{"backend", "reference"}, {"memory_limit", limit}});
}

/// Its one inner value is as large as its input, and its output is a scalar.
Graph mean_of_sines() {
  Net net;
  return net.done({net.mean(net.op(Op::Sin, {net.in({-1})}), {0})});
}

std::vector<Tensor> zeros(int64_t count) {
  return {Tensor(DType::Float32, {count})};
}

TEST_CASE("a run that needs more than the limit is refused, and a smaller one then works") {
  Runner runner(mean_of_sines(), within("150K"));
  const std::string message = failure_of([&] { runner.run(zeros(2 * kFloatsIn100K)); });
  CHECK(mentions(message, kRemedy));
  CHECK(mentions(message, "memory limit is 153600"));
  CHECK(runner.run(zeros(kFloatsIn100K)) == Floats{0});
  CHECK(runner.model->backends().budget->peak() >= 100 << 10);
  CHECK(runner.model->backends().budget->peak() <= 150 << 10);
}

TEST_CASE("a refused run leaves nothing behind, and a large one's arena yields to a later need") {
  Net net;
  const ValueId inner = net.op(Op::Sin, {net.in({-1})});
  Runner runner(net.done({net.mean(inner, {0}), net.op(Op::Neg, {net.in({-1})})}), within("150K"));
  const auto run = [&](int64_t for_arena, int64_t for_output) {
    return failure_of([&] { runner.run({zeros(for_arena)[0], zeros(for_output)[0]}); });
  };
  const uint64_t before = runner.model->backends().budget->held();
  CHECK(mentions(run(kFloatsIn100K, kFloatsIn100K), kRemedy));
  CHECK(runner.model->backends().budget->held() == before);
  for (int i = 0; i < 2; ++i) {
    CHECK(run(kFloatsIn100K, 1).empty());
    CHECK(run(1, kFloatsIn100K).empty());
  }
}

TEST_CASE("an output that is fed back outlasts the memory that is freed around it") {
  Net net;
  const ValueId state = net.op(Op::Neg, {net.in({1})});
  const ValueId first = net.op(Op::Neg, {net.in({-1})});
  Runner runner(net.done({state, first, net.op(Op::Neg, {net.in({-1})})}), within("150K"));
  runner.run({floats({1}, {5}), zeros(kFloatsIn100K)[0], zeros(1)[0]});
  const std::vector others{zeros(1)[0], zeros(1)[0], zeros(kFloatsIn100K)[0]};
  std::vector<tenon_tensor> inputs = views_of(others);
  inputs[0].data = runner.session.outputs()[0].data;
  runner.session.run(inputs);
  CHECK(*static_cast<const float*>(runner.session.outputs()[0].data) == 5);
}

TEST_CASE("sessions share their model's limit, and give back what they held") {
  Runner runner(mean_of_sines(), within("150K"));
  const uint64_t before = runner.model->backends().budget->held();
  {
    Session other(runner.model);
    other.run(views_of(zeros(kFloatsIn100K)));
    CHECK(runner.model->backends().budget->held() >= before + (100 << 10));
    CHECK(mentions(failure_of([&] { runner.run(zeros(kFloatsIn100K)); }), kRemedy));
  }
  CHECK(runner.run(zeros(kFloatsIn100K)) == Floats{0});
}

TEST_CASE("the limit ends a Loop whose result grows for ever") {
  Net body;
  body.in({}, DType::Int64);
  const ValueId goes_on = body.in({}, DType::Bool);
  const ValueId carried = body.in({64});
  Net net;
  const auto results =
      net.add_loop({kNoValue, kNoValue, net.in({64})}, 1, body.done({goes_on, carried, carried}));
  Runner runner(net.done({results[1]}), within("64K"));
  CHECK(mentions(failure_of([&] { runner.run(zeros(64)); }), kRemedy));
}

TEST_CASE("constants that a model computes as it loads are counted") {
  const auto load = [](std::string_view limit) {
    Net net;
    const ValueId table = net.op(Op::Sin, {net.weights({kFloatsIn100K})});
    const Runner runner(net.done({net.op(Op::Add, {net.in({1}), table})}), within(limit));
  };
  CHECK(mentions(failure_of([&] { load("50K"); }), kRemedy));
  CHECK(failure_of([&] { load("150K"); }).empty());
}

TEST_CASE("a device's buffers are counted until they are freed") {
  Proxy proxy;
  proxy.act_as_device();
  const Runner runner(mean_of_sines(), Proxy::options({{"memory_limit", "150K"}}));
  const std::vector<Tensor> source = zeros(kFloatsIn100K);
  const auto upload = [&] {
    return DeviceTensor::upload(runner.model->backends()[0], views_of(source)[0]);
  };
  DeviceTensor::Ref first = upload();
  CHECK(first->is_on_device());
  CHECK(mentions(failure_of(upload), kRemedy));
  CHECK(proxy.live_buffers == 1);
  first = {};
  CHECK(failure_of(upload).empty());
}

TEST_CASE("by default, a model may not ask for more than the machine has") {
  Net net;
  const ValueId x = net.in({1});
  Runner runner(
      net.done({net.op(Op::Expand, {x}, {attribute::integers("shape", {kMaxElements})})}));
  CHECK(mentions(failure_of([&] { runner.run(zeros(1)); }), kRemedy));
}

}  // namespace
}  // namespace tenon::core::test

#include <atomic>
#include <thread>

#include <doctest/doctest.h>

#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

Graph single(Op op, const Extents& extents) {
  Net net;
  return net.done({net.op(op, {net.in(extents)})});
}

/// Doubles the first input as often as the second says, and also gives each value on the way.
Graph doubling_loop() {
  Net body;
  body.in({}, DType::Int64);
  const ValueId goes_on = body.in({}, DType::Bool);
  const ValueId carried = body.in({2});
  const ValueId doubled = body.op(Op::Add, {carried, carried});
  Net net;
  const ValueId x = net.in({2});
  const auto results = net.add_loop({net.in({}, DType::Int64), kNoValue, x}, 1,
                                    body.done({goes_on, doubled, carried}));
  return net.done({results[0], results[1]});
}

TEST_CASE("a wrong input is refused with the cause and the remedy") {
  Runner runner(single(Op::Relu, {1, 3, 4, 4}));
  const auto refusal = [&](const std::vector<Tensor>& x) {
    return failure_of([&] { runner.run(x); });
  };
  CHECK(refusal({random_floats({1, 4, 4, 3}, 1)}) ==
        "input \"input0\" is 1x4x4x3 but the model takes 1x3x4x4; transpose it to channels-first");
  CHECK(mentions(refusal({random_floats({3, 4, 4}, 1)}), "add a batch axis"));
  CHECK(mentions(refusal({Tensor(DType::Int32, {1, 3, 4, 4})}),
                 "is int32 but the model takes float32"));
  CHECK(mentions(refusal({}), "\"input0\" is missing"));
  CHECK(runner.session.outputs().empty());
  CHECK(runner.run({Tensor(DType::Float32, {1, 3, 4, 4})}) == Floats(48, 0));
}

TEST_CASE("sizes that contradict each other fail at the node, and the session lives on") {
  Net net;
  const ValueId a = net.in({-1});
  Runner runner(net.done({net.op(Op::Add, {a, net.in({-1})})}));
  CHECK(failure_of([&] { runner.run({random_floats({2}, 1), random_floats({3}, 1)}); }) ==
        "Add \"Add0\": cannot broadcast 2 with 3");
  CHECK(runner.run({floats({2}, {1, 2}), floats({1}, {10})}) == Floats{11, 12});
}

TEST_CASE("inputs, constants, sizes and repeats can all be outputs") {
  Net net;
  const ValueId x = net.in({-1});
  const ValueId y = net.op(Op::Neg, {x});
  Runner runner(net.done({x, y, y, net.number(7), net.sizes(net.shape(x), {1}),
                          net.reshape(y, {1, net.shape(x)[0]})}));
  std::vector inputs{floats({2}, {1, 2})};
  runner.run(inputs);
  inputs[0].mutable_data<float>()[0] = 99;
  const std::vector<Floats> expected{{1, 2}, {-1, -2}, {-1, -2}, {7}, {2}, {-1, -2}};
  for (size_t i = 0; i < expected.size(); ++i) {
    CHECK(runner.output(i) == expected[i]);
  }
}

TEST_CASE("an output can be the next run's input, even as it grows") {
  Net net;
  const ValueId x = net.in({-1});
  Runner runner(
      net.done({net.op(Op::Concat, {net.op(Op::Neg, {x}), x}, {attribute::integer("axis", 0)})}));
  runner.run({floats({1}, {1})});
  for (int i = 0; i < 2; ++i) {
    tenon_tensor previous = runner.session.outputs()[0];
    previous.name = nullptr;
    runner.session.run({&previous, 1});
  }
  CHECK(runner.output(0) == Floats{-1, 1, 1, -1, 1, -1, -1, 1});
}

TEST_CASE("a size that is read from data ends a stage") {
  Net net;
  const ValueId x = net.in({6});
  const ValueId count = net.add_all(Op::NonZero, {x})[1];
  const ValueId kept =
      net.op(Op::Slice, {x},
             {attribute::integers("starts", {0}), attribute::integers("steps", {1}),
              attribute::integers("shape", net.integers(count))});
  Runner runner(net.done({net.op(Op::Neg, {kept})}));
  CHECK(runner.run({floats({6}, {1, 2, 0, 0, 5, 0})}) == Floats{-1, -2, 0});
  CHECK(runner.trace.partition_count() == 2);
  CHECK(runner.run({floats({6}, Floats(6, 0))}).empty());
}

TEST_CASE("If runs one branch, and later nodes take its size") {
  Net longer;
  const ValueId captured = longer.in({2});
  const ValueId twice =
      longer.op(Op::Concat, {captured, captured}, {attribute::integer("axis", 0)});
  Net net;
  const ValueId x = net.in({2});
  const ValueId chosen =
      net.add_if({net.in({}, DType::Bool), x}, longer.done({twice}), single(Op::Neg, {2}))[0];
  Runner runner(net.done({net.reshape(chosen, {1, net.shape(chosen)[0]})}));
  CHECK(runner.run({floats({2}, {1, 2}), integers({}, {1}, DType::Bool)}) == Floats{1, 2, 1, 2});
  CHECK(runner.run({floats({2}, {1, 2}), integers({}, {0}, DType::Bool)}) == Floats{-1, -2});
  CHECK(runner.extents(0) == Extents{1, 2});
}

TEST_CASE("Loop carries and stacks values, for any number of trips") {
  Runner runner(doubling_loop());
  CHECK(runner.run({floats({2}, {1, 3}), integers({}, {3})}) == Floats{8, 24});
  CHECK(runner.output(1) == Floats{1, 3, 2, 6, 4, 12});
  CHECK(runner.run({floats({2}, {1, 3}), integers({}, {0})}) == Floats{1, 3});
  CHECK(runner.extents(1) == Extents{0, 2});
}

TEST_CASE("another thread can cancel a run that would not end") {
  Runner runner(doubling_loop());
  std::atomic<bool> has_ended{false};
  std::thread canceller([&] {
    while (!has_ended) {
      runner.session.cancel();
      std::this_thread::yield();
    }
  });
  const std::string message =
      failure_of([&] { runner.run({floats({2}, {0, 0}), integers({}, {INT64_MAX})}); });
  has_ended = true;
  canceller.join();
  CHECK(mentions(message, "cancelled"));
  CHECK(runner.run({floats({2}, {1, 3}), integers({}, {1})}) == Floats{2, 6});
}

TEST_CASE("threads that share a model get the same bits at each size, however plans are evicted") {
  Net net;
  Runner runner(
      net.done({net.conv(net.op(Op::Relu, {net.conv(net.in({1, 3, 6, -1}), 16, 3)}), 16, 3)}),
      make_options());
  constexpr int64_t kSizes = 50;
  std::vector<Floats> expected;
  for (int64_t width = 1; width <= kSizes; ++width) {
    expected.push_back(runner.run({random_floats({1, 3, 6, width}, 1)}));
  }
  std::atomic<int> mismatches{0};
  std::vector<std::jthread> threads;
  for (const int64_t stride : {1, 3, 7, 49}) {
    threads.emplace_back([&, stride] {
      Session session(runner.model);
      for (int64_t i = 0; i < 2 * kSizes; ++i) {
        const int64_t index = i * stride % kSizes;
        session.run(views_of({random_floats({1, 3, 6, index + 1}, 1)}));
        const Floats& wanted = expected[static_cast<size_t>(index)];
        const auto* actual = static_cast<const float*>(session.outputs()[0].data);
        mismatches += std::equal(wanted.begin(), wanted.end(), actual) ? 0 : 1;
      }
    });
  }
  threads.clear();
  CHECK(mismatches == 0);
}

TEST_CASE("a wrong option is refused by name") {
  const auto refusal = [](const char* key, const char* value) {
    return failure_of(
        [&] { const Runner runner(single(Op::Relu, {1}), make_options({{key, value}})); });
  };
  CHECK(mentions(refusal("thread", "2"), "no option \"thread\""));
  CHECK(mentions(refusal("threads", "-1"), "whole number"));
  CHECK(mentions(refusal("disable", "magic"), "fold_batch_norm"));
  CHECK(mentions(refusal("backend", "cpu,,gpu"), "commas"));
  CHECK(mentions(refusal("backend", "tpu"), "no plugin \"tpu\""));
  CHECK(mentions(refusal("reference.speed", "fast"), "no option \"speed\""));
}

}  // namespace
}  // namespace tenon::core::test

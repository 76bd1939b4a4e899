// What a warm run costs in memory.
#include <algorithm>

#include <doctest/doctest.h>

#include "loader/cpu.hpp"
#include "tests/core/allocation_counter.hpp"
#include "tests/core/fake_system.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

ValueId bottleneck(Net& net, ValueId x, int64_t width, int64_t stride) {
  const ValueId narrow = net.op(Op::Relu, {net.conv(x, width, 1)});
  const ValueId wide =
      net.conv(net.op(Op::Relu, {net.conv(narrow, width, 3, stride)}), 4 * width, 1);
  const ValueId shortcut = net.shape(x) == net.shape(wide) ? x : net.conv(x, 4 * width, 1, stride);
  return net.op(Op::Relu, {net.op(Op::Add, {wide, shortcut})});
}

/// ResNet-50 v1.5, with seeded weights.
Graph resnet50() {
  Net net;
  ValueId x = net.op(Op::Relu, {net.conv(net.in({1, 3, 224, 224}), 64, 7, 2)});
  x = net.op(Op::MaxPool, {x},
             {attribute::integers("kernel", {3, 3}), attribute::integers("strides", {2, 2}),
              attribute::integers("dilations", {1, 1}), attribute::integers("pads", Dims(4, 1)),
              attribute::flag("ceil_mode", false), attribute::flag("channels_last", false)});
  for (const auto& [width, blocks] : {std::pair{64, 3}, {128, 4}, {256, 6}, {512, 3}}) {
    for (int block = 0; block < blocks; ++block) {
      x = bottleneck(net, x, width, block == 0 && width != 64 ? 2 : 1);
    }
  }
  x = net.reshape(net.mean(x, {2, 3}), {1, 2048});
  x = net.op(Op::MatMul, {x, net.weights({1000, 2048}, 0.01F)},
             {attribute::flag("transpose_a", false), attribute::flag("transpose_b", true)});
  return net.done({net.op(Op::Add, {x, net.weights({1000})})});
}

/// Runs each set of inputs in turn, first to warm up and then counting.
uint64_t warm_allocations(Session& session, const std::vector<std::vector<Tensor>>& sets) {
  std::vector<std::vector<tenon_tensor>> views(sets.size());
  std::ranges::transform(sets, views.begin(), views_of);
  uint64_t before = 0;
  for (int round = 0; round < 6; ++round) {
    before = round == 3 ? allocation_count() : before;
    for (const std::vector<tenon_tensor>& inputs : views) {
      session.run(inputs);
    }
  }
  return allocation_count() - before;
}

TEST_CASE("the counter sees what a cold run allocates") {
  Net net;
  Runner runner(net.done({net.op(Op::Relu, {net.in({4})})}));
  const std::vector inputs{random_floats({4}, 1)};
  const std::vector views = views_of(inputs);
  const uint64_t before = allocation_count();
  runner.session.run(views);
  CHECK(allocation_count() > before + 10);
}

TEST_CASE("ResNet-50 allocates nothing when warm, and its arena is near its largest live set") {
  if ((this_cpu().features & (TENON_CPU_AVX2 | TENON_CPU_NEON)) == 0) {
    MESSAGE("skipped: needs a processor that a CPU plugin runs on");
    return;
  }
  // The most that is live is at the start of the second stage, when the block's input (256x56x56)
  // waits for the shortcut while the strided convolution reads 128x56x56 and writes 128x28x28. This
  // already assumes that each sum overwrites its residual, without which 7.2 MB would be live.
  constexpr uint64_t kLargestLiveSet =
      sizeof(float) * (256 * 56 * 56 + 128 * 56 * 56 + 128 * 28 * 28);

  const Graph graph = resnet50();
  const std::vector inputs{random_floats({1, 3, 224, 224}, 1)};
  for (const char* threads : {"1", "2"}) {
    CAPTURE(std::string(threads));
    Runner runner(graph,
                  make_options({{"backend", "cpu"}, {"strict", "true"}, {"threads", threads}}));
    CHECK(runner.run(inputs).size() == 1000);
    MESSAGE("arena: ", runner.trace.arena_bytes, " bytes; live set: ", kLargestLiveSet);
    CHECK(runner.trace.arena_bytes <= kLargestLiveSet * 115 / 100);
    CHECK(runner.trace.arena_bytes >= sizeof(float) * 256 * 56 * 56);
    CHECK(warm_allocations(runner.session, {inputs}) == 0);
  }
}

TEST_CASE("binding allocates nothing, and neither does its refusal") {
  const std::vector<Cluster> clusters = real_cores_as_little_and_big();
  if (clusters.empty()) {
    return;
  }
  const FakeSystem system(clusters);
  Net net;
  Runner runner(net.done({net.conv(net.in({1, 16, 32, 32}), 16, 3)}),
                system.options({{"power", "high"}}));
  const std::vector inputs{random_floats({1, 16, 32, 32}, 1)};
  CHECK(warm_allocations(runner.session, {inputs}) == 0);
  CHECK(runner.model->warnings().empty());

  Binding by_app;
  REQUIRE(by_app.bind(runner.model->backends().machine.topology.little()));
  CHECK(warm_allocations(runner.session, {inputs}) == 0);
  CHECK(runner.model->warnings().size() == 1);
}

TEST_CASE("known sizes allocate nothing, across stages, branches and loops") {
  Net body;
  body.in({}, DType::Int64);
  const ValueId goes_on = body.in({}, DType::Bool);
  const ValueId step = body.op(Op::Tanh, {body.in({-1})});
  Net if_true;
  const ValueId negated = if_true.op(Op::Neg, {if_true.in({-1})});
  Net if_false;
  const ValueId same = if_false.in({-1});

  Net net;
  const ValueId x = net.in({-1});
  const ValueId count = net.add_all(Op::NonZero, {x})[1];
  const ValueId ramp = net.op(Op::Iota, {},
                              {attribute::integer("count", net.integers(count)[0]),
                               attribute::dtype("to", DType::Float32)});
  const auto looped = net.add_loop({count, kNoValue, ramp}, 1, body.done({goes_on, step, step}));
  const auto chosen = net.add_if({net.in({}, DType::Bool), looped[0]}, if_true.done({negated}),
                                 if_false.done({same}));
  const Graph graph = net.done({chosen[0], looped[1]});
  for (const char* backend : {"cpu", "reference"}) {
    Runner runner(graph, make_options({{"backend", backend}}));
    CHECK(warm_allocations(runner.session,
                           {{random_floats({9}, 1), integers({}, {1}, DType::Bool)},
                            {random_floats({4}, 1), integers({}, {0}, DType::Bool)}}) == 0);
    CHECK(runner.extents(1) == Extents{4, 4});
  }
}

TEST_CASE("values that outlast a stage share memory, and the report counts it") {
  constexpr int64_t kElements = 10'000;
  constexpr int kStages = 20;
  Net net;
  const ValueId x = net.in({kElements});
  ValueId y = x;
  ValueId early = kNoValue;
  for (int stage = 0; stage < kStages; ++stage) {
    // The count of nonzero elements is only known at run time, so each Iota begins a stage.
    const ValueId count = net.add_all(Op::NonZero, {y})[1];
    const ValueId ramp = net.op(Op::Iota, {},
                                {attribute::integer("count", net.integers(count)[0]),
                                 attribute::dtype("to", DType::Float32)});
    y = net.op(Op::Add, {y, ramp});
    early = stage == 1 ? y : early;
  }
  Runner runner(net.done({net.op(Op::Sub, {y, early})}));
  const std::vector inputs{
      Tensor::from_doubles(DType::Float32, {kElements}, std::vector<double>(kElements, 1))};
  const auto result = runner.run(inputs);
  CHECK(result.back() == (kStages - 2) * (kElements - 1));

  constexpr uint64_t kValueBytes = kElements * sizeof(float);
  CHECK(runner.trace.arena_bytes >= 3 * kValueBytes);
  CHECK(runner.trace.arena_bytes <= 8 * kValueBytes);
  CHECK(warm_allocations(runner.session, {inputs}) == 0);
}

}  // namespace
}  // namespace tenon::core::test

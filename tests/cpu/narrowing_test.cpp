// Which nodes run in float16 when that is permitted, and how close they stay to `reference`.
#include <algorithm>
#include <cmath>
#include <set>

#include <doctest/doctest.h>

#include "conv_case.hpp"
#include "fake_host.hpp"

#define SKIP_WITHOUT_HALVES()                            \
  if ((real_features() & TENON_CPU_NEON_FP16) == 0) {    \
    MESSAGE("skipped: this CPU has no fp16 arithmetic"); \
    return;                                              \
  }

namespace tenon::test {
namespace {

using Kernels = std::vector<std::string>;

constexpr uint32_t kHalves = TENON_PRECISION_FP32 | TENON_PRECISION_FP16;
constexpr double kTolerance = 5e-3;
const Shape kImage{1, 6, 7, 43};
const std::string kGemm = "gemm_f16_6x32_neon";
const std::string kDown = "cast_f16_neon";
const std::string kUp = "cast_f32_neon";

double relative_distance(const std::vector<float>& actual, const std::vector<float>& expected) {
  double errors = 0;
  double squares = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    errors += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    squares += std::pow(static_cast<double>(expected[i]), 2);
  }
  return errors == 0 ? 0 : std::sqrt(errors / squares);
}

/// Returns the kernels with one thread and ordinary caches.
Kernels check_halves(const TestGraph& graph, bool fuse = true) {
  const Outcome expected = run_on_reference(graph);
  Kernels kernels;
  for (Machine machine : {Machine{"auto", 8, 2 << 10, 16 << 10}, Machine{}}) {
    machine.precisions = kHalves;
    machine.fuse = fuse;
    const Outcome actual = run_on_cpu(graph, machine);
    for (size_t i = 0; i < expected.outputs.size(); ++i) {
      CHECK(relative_distance(actual.outputs[i], expected.outputs[i]) < kTolerance);
    }
    kernels = actual.kernels;
  }
  return kernels;
}

uint32_t pointwise(TestGraph& graph, uint32_t x, int64_t outputs = 43) {
  return ConvCase{graph.shape(x), outputs, Shape(graph.shape(x).size() - 2, 1)}.add_to(graph, x);
}

/// A Conv that only copies the first channels.
uint32_t select_channels(TestGraph& graph, uint32_t x, int64_t outputs) {
  const Shape shape = graph.shape(x);
  const ConvCase conv{shape, outputs, Shape(shape.size() - 2, 1), {}, {}, {}, 1, false};
  const uint32_t result = conv.add_to(graph, x);
  float* weights = graph.elements(result - 1);
  for (int64_t i = 0; i < outputs * shape.back(); ++i) {
    weights[i] = i / shape.back() == i % shape.back() ? 1 : 0;
  }
  return result;
}

/// Random numbers in float16, from a product that is large enough to be narrowed.
uint32_t born_half(TestGraph& graph, Shape shape) {
  const int64_t channels = shape.back();
  shape.back() = 48 + 1200 / (sdk::product(shape) / channels);
  return select_channels(graph, select_channels(graph, graph.input(shape), 48), channels);
}

uint32_t mat_mul(TestGraph& graph, uint32_t a, uint32_t b) {
  return graph.node(Op::MatMul, {a, b}, {{graph.shape(a)[0], graph.shape(b)[1]}},
                    {{"transpose_a", Shape{0}}, {"transpose_b", Shape{0}}});
}

uint32_t filled(TestGraph& graph, uint32_t value, float element) {
  std::fill_n(graph.elements(value), sdk::product(graph.shape(value)), element);
  return value;
}

TEST_CASE("float16 arithmetic needs both the user's leave and the CPU's feature") {
  TestGraph graph;
  graph.output(pointwise(graph, graph.input(kImage)));
  const Kernels singles{"gemm_f32_6x16_neon"};
  CHECK(run_on_cpu(graph).kernels == singles);
  CHECK(run_on_cpu(graph, {.features = TENON_CPU_NEON, .precisions = kHalves}).kernels == singles);
  const bool has_halves = (real_features() & TENON_CPU_NEON_FP16) != 0;
  CHECK(check_halves(graph) == (has_halves ? Kernels{kDown, kGemm, kUp} : singles));
}

TEST_CASE("a float16 Conv takes any window along one, two or three axes, in groups") {
  SKIP_WITHOUT_HALVES();
  std::mt19937 random(5);
  std::set<std::string> kernels;
  for (int i = 0; i < 90; ++i) {
    ConvCase conv = i % 3 == 0 ? random_conv(random, pick(random, {1, 3, 8, 21}),
                                             pick(random, {7, 16, 35, 70}), pick(random, {1, 1, 2}))
                               : random_conv(random, 1, pick(random, {1, 1, 2}), 19);
    conv.has_constant_weights = true;
    INFO(conv.describe());
    TestGraph graph;
    graph.output(conv.add_to(graph, born_half(graph, conv.input)));
    kernels.insert(check_halves(graph).at(3));
  }
  for (const std::string& kernel : {"segments+" + kGemm, "windows+" + kGemm}) {
    CHECK(kernels.contains(kernel));
  }
  for (const std::string window : {"3x3s1", "3x3s2", "5x5s1", "any"}) {
    CHECK(kernels.contains("depthwise_f16_" + window + "_neon"));
  }
}

TEST_CASE("Winograd's method holds in float16") {
  SKIP_WITHOUT_HALVES();
  for (const Shape& shape : {Shape{1, 15, 22, 67}, Shape{1, 7, 7, 130}}) {
    TestGraph graph;
    graph.output(ConvCase{shape, 75, {3, 3}, {}, {1, 1, 1, 1}}.add_to(graph, graph.input(shape)));
    CHECK(check_halves(graph).at(1).starts_with("winograd_f16_2x2"));
  }
}

TEST_CASE("a long sum of positive products does not stall") {
  SKIP_WITHOUT_HALVES();
  for (const Shape& size : {Shape{2, 4096, 16}, Shape{1, 9000, 130}, Shape{7, 70001, 17}}) {
    TestGraph graph;
    const uint32_t a = graph.input({size[0], size[1]});
    const uint32_t b = graph.constant({size[1], size[2]});
    for (const uint32_t value : {a, b}) {
      const std::span elements(graph.elements(value), sdk::product(graph.shape(value)));
      std::ranges::transform(elements, elements.begin(), [](float x) { return std::abs(x); });
    }
    graph.output(mat_mul(graph, a, b));
    CHECK(check_halves(graph).at(1) == kGemm);
  }
}

TEST_CASE("activations stay in float16, in an epilogue and alone") {
  SKIP_WITHOUT_HALVES();
  const auto real = [](const char* name, float x) { return Attribute{name, std::vector{x}}; };
  const std::vector<std::pair<Op, std::vector<Attribute>>> activations{
      {Op::Relu, {}},
      {Op::Clip, {real("min", -0.3F), real("max", 3e38F)}},
      {Op::LeakyRelu, {real("alpha", 0.1F)}},
      {Op::HardSigmoid, {real("alpha", 0.7F), real("beta", 0.4F)}},
      {Op::HardSwish, {}},
      {Op::Sigmoid, {}},
      {Op::Silu, {}},
      {Op::Tanh, {}},
      {Op::Gelu, {{"form", "erf"}}},
      {Op::Gelu, {{"form", "tanh"}}}};
  for (const auto& [op, attributes] : activations) {
    INFO(name_of(op));
    TestGraph graph;
    graph.output(graph.elementwise(op, {pointwise(graph, graph.input(kImage))}, attributes));
    CHECK(check_halves(graph) == Kernels{kDown, kGemm, kUp});
    CHECK(check_halves(graph, false).at(2).ends_with("_f16_neon"));
  }
}

TEST_CASE("arithmetic with a constant stays in float16, however that is broadcast") {
  SKIP_WITHOUT_HALVES();
  for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::PRelu}) {
    for (const Shape& shape : {kImage, Shape{1, 1, 1, 43}, Shape{1, 6, 7, 1}, Shape{1, 1, 1, 1}}) {
      INFO(name_of(op));
      TestGraph graph;
      const uint32_t x = pointwise(graph, graph.input(kImage));
      const uint32_t y = graph.elementwise(op, {x, graph.constant(shape)});
      graph.output(graph.elementwise(op, {graph.constant(shape), y}));
      CHECK(check_halves(graph) == Kernels{kDown, kGemm, kUp});
      CHECK(check_halves(graph, false).size() == 5);
    }
  }
}

TEST_CASE("residuals, gates, pooling and copies need no conversion") {
  SKIP_WITHOUT_HALVES();
  TestGraph graph;
  const uint32_t x = pointwise(graph, graph.input(kImage));
  uint32_t value = graph.elementwise(Op::Add, {pointwise(graph, x), x});
  value = graph.elementwise(Op::Mul, {value, graph.elementwise(Op::Sigmoid, {x})});
  value = graph.node(Op::Concat, {value, x}, {{1, 6, 7, 86}}, {{"axis", Shape{3}}});
  graph.output(graph.node(Op::MaxPool, {value}, {{1, 3, 4, 86}},
                          {{"kernel", Shape{3, 3}},
                           {"strides", Shape{2, 2}},
                           {"dilations", Shape{1, 1}},
                           {"pads", Shape{1, 1, 1, 1}},
                           {"ceil_mode", Shape{0}},
                           {"channels_last", Shape{1}}}));
  CHECK(check_halves(graph) == Kernels{kDown, kGemm, "sigmoid_f16_neon", kGemm, "concat_f16_neon",
                                       "max_pool_f16_neon", kUp});
}

TEST_CASE("squeeze and excitation computes its small gate in float32, and applies it in float16") {
  SKIP_WITHOUT_HALVES();
  TestGraph graph;
  const uint32_t x = pointwise(graph, graph.input(kImage));
  const uint32_t means = graph.node(Op::ReduceMean, {x}, {{1, 1, 1, 43}}, {{"axes", Shape{1, 2}}});
  const uint32_t gate = graph.elementwise(Op::Sigmoid, {pointwise(graph, means)});
  graph.output(graph.elementwise(Op::Mul, {x, gate}));
  CHECK(check_halves(graph) == Kernels{kDown, kGemm, kUp, "reduce_mean_f32_neon",
                                       "gemm_f32_6x16_neon", kDown, "mul_f16_neon", kUp});
}

TEST_CASE("a Resize stays in float16 only if it copies") {
  SKIP_WITHOUT_HALVES();
  for (const std::string mode : {"nearest", "linear"}) {
    TestGraph graph;
    const Shape larger{1, 12, 14, 43};
    const uint32_t resized =
        graph.node(Op::Resize, {pointwise(graph, graph.input(kImage))}, {larger},
                   {{"shape", larger},
                    {"scales", std::vector<float>(4)},
                    {"mode", mode},
                    {"coordinates", "asymmetric"},
                    {"rounding", "floor"},
                    {"cubic_a", std::vector{-0.75F}},
                    {"exclude_outside", Shape{0}},
                    {"antialias", Shape{0}},
                    {"extrapolation", std::vector{0.0F}}});
    graph.output(pointwise(graph, resized));
    CHECK(std::ranges::count(check_halves(graph), kUp) == (mode == "nearest" ? 1 : 2));
  }
}

TEST_CASE("a residual that was converted for its block is added in float16") {
  SKIP_WITHOUT_HALVES();
  TestGraph graph;
  const uint32_t x = graph.input(kImage);
  graph.output(pointwise(graph, graph.elementwise(Op::Add, {pointwise(graph, x), x})));
  CHECK(check_halves(graph) == Kernels{kDown, kGemm, kGemm, kUp});
}

TEST_CASE("a float16 depthwise Conv runs over bands of rows with its neighbours") {
  SKIP_WITHOUT_HALVES();
  const Shape wide{1, 41, 27, 44};
  TestGraph graph;
  uint32_t value = pointwise(graph, graph.input({1, 41, 27, 16}), 44);
  value = ConvCase{wide, 44, {3, 3}, {}, {1, 1, 1, 1}, {}, 44}.add_to(graph, value);
  graph.output(pointwise(graph, graph.elementwise(Op::Silu, {value}), 9));
  const Outcome banded = run_on_cpu(graph, {.l2_bytes = 64 << 10, .precisions = kHalves});
  CHECK(banded.kernels.at(1) == kGemm + "+depthwise_f16_3x3s1_neon+" + kGemm);
  CHECK(relative_distance(banded.outputs[0], run_on_reference(graph).outputs[0]) < kTolerance);
}

TEST_CASE("weights that float16 cannot hold keep their product in float32") {
  SKIP_WITHOUT_HALVES();
  for (const float scale : {1e6F, 1.0F, 1e-7F}) {
    TestGraph graph;
    graph.output(mat_mul(graph, graph.input({90, 40}), graph.constant({40, 40}, scale)));
    CHECK(check_halves(graph) ==
          (scale == 1 ? Kernels{kDown, kGemm, kUp} : Kernels{"gemm_f32_6x16_neon"}));
  }
}

TEST_CASE("squares, huge masks and tiny epsilons are computed in float32") {
  SKIP_WITHOUT_HALVES();
  const Shape one{1, 1, 1, 1};
  TestGraph graph;
  const uint32_t x = pointwise(graph, graph.input(kImage, 1000));
  graph.output(graph.elementwise(Op::Mul, {x, x}));
  graph.output(graph.elementwise(Op::Add, {x, filled(graph, graph.constant(one), -3e38F)}));
  graph.output(graph.elementwise(Op::Add, {x, graph.input(kImage, 1e9F)}));
  const uint32_t zeros = graph.elementwise(Op::Mul, {x, filled(graph, graph.constant(one), 0)});
  graph.output(graph.elementwise(Op::Add, {zeros, filled(graph, graph.constant(one), 1e-12F)}));
  CHECK(std::ranges::count(check_halves(graph), kGemm) == 1);
}

TEST_CASE("a large factor does not overflow, and a large term swallows nothing") {
  SKIP_WITHOUT_HALVES();
  TestGraph graph;
  const auto scalar = [&](float x) { return filled(graph, graph.constant({1, 1, 1, 1}), x); };
  const uint32_t x = pointwise(graph, graph.input(kImage, 4));
  graph.output(graph.elementwise(Op::Mul, {x, scalar(32768)}));
  const uint32_t masked = graph.elementwise(Op::Add, {x, scalar(-10000)});
  graph.output(graph.elementwise(Op::Softmax, {masked}, {{"axis", Shape{3}}}));
  CHECK(std::ranges::count(check_halves(graph), kGemm) == 1);
}

TEST_CASE("a long moving average does not stall") {
  SKIP_WITHOUT_HALVES();
  const Shape signal{1, 4100, 8};
  TestGraph graph;
  const uint32_t x = graph.elementwise(Op::Relu, {born_half(graph, signal)});
  const uint32_t mean = ConvCase{signal, 8, {4096}, {}, {}, {}, 8, false}.add_to(graph, x);
  filled(graph, mean - 1, 0.001F);
  graph.output(mean);
  CHECK(check_halves(graph).back() == "depthwise_f32_any_neon");
}

TEST_CASE("a product too small to pay for conversions stays in float32") {
  SKIP_WITHOUT_HALVES();
  TestGraph graph;
  graph.output(ConvCase{kImage, 43, {3, 3}, {}, {}, {}, 43}.add_to(graph, graph.input(kImage)));
  CHECK(check_halves(graph) == Kernels{"depthwise_f32_3x3s1_neon"});
}

}  // namespace
}  // namespace tenon::test

// Which nodes share a step in the CPU plugin, and how the plugin is configured.
#include <cmath>

#include <doctest/doctest.h>

#include "conv_case.hpp"
#include "fake_host.hpp"

namespace tenon::test {
namespace {

const Shape kImage{1, 14, 15, 40};
const Shape kPads{1, 1, 1, 1};

/// One for each way of convolving. All keep the shape.
std::vector<std::pair<ConvCase, Op>> every_path() {
  return {{{kImage, 40, {1, 1}}, Op::Conv},
          {{kImage, 40, {3, 3}, {}, kPads}, Op::Conv},
          {{kImage, 40, {5, 5}, {}, {2, 2, 2, 2}}, Op::Conv},
          {{kImage, 40, {3, 3}, {}, kPads, {}, 2}, Op::Conv},
          {{kImage, 40, {3, 3}, {}, kPads, {}, 40}, Op::Conv},
          {{kImage, 40, {2, 2}, {}, kPads, {2, 2}, 40}, Op::Conv},
          {{kImage, 40, {3, 3}, {}, kPads}, Op::ConvTranspose}};
}

uint32_t pointwise(TestGraph& graph, uint32_t x) {
  return ConvCase{graph.shape(x), 40, {1, 1}}.add_to(graph, x);
}

uint32_t clip(TestGraph& graph, uint32_t x) {
  return graph.elementwise(Op::Clip, {x},
                           {{"min", std::vector{-0.5F}}, {"max", std::vector{0.75F}}});
}

TEST_CASE("every convolution takes a residual, a clamp and further operations into its step") {
  SKIP_WITHOUT_KERNELS();
  for (const auto& [conv, op] : every_path()) {
    INFO(conv.describe());
    TestGraph graph;
    uint32_t value = conv.add_to(graph, graph.input(kImage), op);
    value = clip(graph, graph.elementwise(Op::Add, {graph.input(kImage), value}));
    value = graph.elementwise(Op::Mul, {value, graph.constant({1, 1, 1, 40})});
    value = graph.elementwise(Op::Sub, {graph.input({1, 14, 15, 1}), value});
    value = graph.elementwise(Op::HardSwish, {value});
    value = graph.elementwise(Op::Mul, {value, value});
    graph.output(graph.elementwise(Op::Sub, {value, graph.input(kImage)}));
    CHECK(check_against_reference(graph).kernels.size() == 1);
    CHECK(check_against_reference(graph, false).kernels.size() == 8);
  }
}

TEST_CASE("a residual is overwritten, unless the step also reads it as its input") {
  SKIP_WITHOUT_KERNELS();
  for (const auto& [conv, op] : every_path()) {
    INFO(conv.describe());
    for (const bool is_input : {false, true}) {
      TestGraph graph;
      const uint32_t x = graph.input(kImage);
      const uint32_t residual = pointwise(graph, x);
      const uint32_t sum =
          graph.elementwise(Op::Add, {conv.add_to(graph, is_input ? residual : x, op), residual});
      graph.output(pointwise(graph, sum));
      const Outcome outcome = check_against_reference(graph);
      if (conv.kernel == Shape{1, 1}) {
        CHECK(outcome.workspace_blocks == (is_input ? 2 : 1));
      }
    }
  }
}

TEST_CASE("a depthwise Conv runs over bands of rows with its neighbours") {
  SKIP_WITHOUT_KERNELS();
  const Shape narrow{2, 41, 37, 5};
  const Shape wide{2, 41, 37, 44};
  const std::vector<ConvCase> windows{{wide, 44, {3, 3}, {1, 1}, kPads, {}, 44},
                                      {wide, 44, {5, 5}, {2, 2}, {1, 1, 2, 2}, {}, 44},
                                      {wide, 44, {1, 3}, {3, 1}, {4, 0, 3, 0}, {}, 44},
                                      {wide, 44, {3, 2}, {1, 1}, {7, 1, 6, 0}, {3, 1}, 44}};
  for (const ConvCase& depthwise : windows) {
    for (int64_t variant = 0; variant < 4; ++variant) {
      INFO(depthwise.describe(), ", variant ", variant);
      TestGraph graph;
      uint32_t value = graph.input(variant == 0 ? wide : narrow);
      if (variant != 0) {
        const ConvCase before = variant == 1 ? ConvCase{narrow, 44, {1, 3}, {}, {0, 1, 0, 1}}
                                             : ConvCase{narrow, 44, {1, 1}};
        value = graph.elementwise(Op::Add, {before.add_to(graph, value), graph.input(wide)});
        value = graph.elementwise(Op::Mul, {clip(graph, value), graph.input({2, 41, 37, 1})});
      }
      value = graph.elementwise(Op::HardSwish, {depthwise.add_to(graph, value)});
      if (variant != 3) {
        value = pointwise(graph, value);
        value = graph.elementwise(Op::Add, {value, graph.input(graph.shape(value))});
      }
      graph.output(value);
      check_against_reference(graph);
      CHECK(run_on_cpu(graph, {.l2_bytes = 128 << 10}).kernels.size() == 1);
    }
  }
}

TEST_CASE("a deep MatMul adds its bias and residual once, and clamps only the whole sum") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const Shape result{2, 20, 70};
  const uint32_t residual = graph.elementwise(Op::Tanh, {graph.input(result)});
  uint32_t value =
      graph.node(Op::MatMul, {graph.input({2, 20, 1500}), graph.constant({1, 1500, 70}, 0.05F)},
                 {result}, {{"transpose_a", Shape{0}}, {"transpose_b", Shape{0}}});
  value = graph.elementwise(Op::Add, {graph.constant({1, 1, 70}), value});
  value = clip(graph, graph.elementwise(Op::Add, {value, residual}));
  graph.output(graph.elementwise(Op::Sub, {graph.elementwise(Op::Silu, {value}), residual}));
  CHECK(check_against_reference(graph).kernels.size() == 2);
}

TEST_CASE("a Conv waits for a residual that the graph computes after it") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t x = graph.input(kImage);
  const uint32_t main = pointwise(graph, x);
  const uint32_t shortcut = pointwise(graph, x);
  graph.output(graph.elementwise(Op::Relu, {graph.elementwise(Op::Add, {main, shortcut})}));
  CHECK(check_against_reference(graph).kernels.size() == 2);
}

TEST_CASE("a value that is an output, or has a second reader, is not fused away") {
  SKIP_WITHOUT_KERNELS();
  for (const bool is_output : {false, true}) {
    TestGraph graph;
    const uint32_t value = pointwise(graph, graph.input(kImage));
    graph.output(graph.elementwise(Op::Relu, {value}));
    graph.output(is_output ? value : graph.elementwise(Op::Tanh, {value}));
    CHECK(check_against_reference(graph).kernels.size() == (is_output ? 2 : 3));
  }
}

TEST_CASE("an epilogue's operands may repeat along any axes") {
  SKIP_WITHOUT_KERNELS();
  const Shape result{2, 3, 5, 40};
  for (int64_t axes = 0; axes < 16; ++axes) {
    Shape operand = result;
    for (size_t axis = 0; axis < operand.size(); ++axis) {
      operand[axis] = (axes >> axis & 1) != 0 ? 1 : operand[axis];
    }
    TestGraph graph;
    uint32_t value = pointwise(graph, graph.input(result));
    value = graph.elementwise(Op::Add, {value, graph.input(operand)});
    value = graph.elementwise(Op::Mul, {graph.elementwise(Op::Tanh, {value}), graph.input(result)});
    graph.output(graph.elementwise(Op::Sub, {graph.input({2, 3, 5, 1}), value}));
    CHECK(check_against_reference(graph).kernels.size() == 1);
  }
}

TEST_CASE("an operand that enlarges the result ends a chain") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t value = pointwise(graph, graph.input(kImage));
  graph.output(graph.elementwise(Op::Add, {value, graph.input({2, 14, 15, 40})}));
  CHECK(check_against_reference(graph).kernels.size() == 2);
}

TEST_CASE("a product of queries and keys takes its scale and its mask into its step") {
  SKIP_WITHOUT_KERNELS();
  const Shape scores{2, 3, 130, 101};
  for (const int64_t variant : {0, 1, 2}) {
    TestGraph graph;
    const auto multiply = [&](uint32_t a, const Shape& b, const Shape& result, int64_t turned) {
      return graph.node(Op::MatMul, {a, graph.input(b)}, {result},
                        {{"transpose_a", Shape{0}}, {"transpose_b", Shape{turned}}});
    };
    const Shape keys = variant == 0 ? Shape{2, 3, 20, 101} : Shape{2, 1, 101, 20};
    uint32_t value = multiply(graph.input({2, 3, 130, 20}), keys, scores, variant == 0 ? 0 : 1);
    value = graph.elementwise(Op::Mul, {value, graph.constant({1, 1, 1, 1})});
    value =
        graph.elementwise(Op::Add, {value, graph.input({2, 1, variant == 0 ? 130 : 1, 101}, 4)});
    value = graph.elementwise(Op::Softmax, {value}, {{"axis", Shape{3}}});
    if (variant != 2) {
      value = multiply(value, {2, variant == 0 ? 3 : 1, 101, 27}, {2, 3, 130, 27}, 0);
    }
    graph.output(graph.elementwise(Op::Add, {value, graph.input(graph.shape(value))}));
    CHECK(check_against_reference(graph).kernels.size() == 3);
  }
}

TEST_CASE("a chain of any length is computed") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  uint32_t value = pointwise(graph, graph.input(kImage));
  for (int i = 0; i < 20; ++i) {
    value = graph.elementwise(Op::Sub, {value, graph.constant({1, 1, 1, 1})});
  }
  graph.output(value);
  CHECK(check_against_reference(graph).kernels.size() == 3);
}

TEST_CASE("a fused Relu keeps NaN") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t x = graph.input(kImage);
  graph.elements(x)[0] = NAN;
  graph.output(graph.elementwise(Op::Relu, {pointwise(graph, x)}));
  const std::vector<float> result = run_on_cpu(graph).outputs[0];
  CHECK(std::ranges::count_if(result, [](float element) { return std::isnan(element); }) == 40);
}

TEST_CASE("the options and the CPU's features choose the kernels") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  graph.output(ConvCase{kImage, 40, {3, 3}}.add_to(graph, graph.input(kImage)));
  const auto kernel = [&](const Machine& machine) { return run_on_cpu(graph, machine).kernels[0]; };
  CHECK(kernel({.isa = kLeastIsa}).starts_with("winograd"));
  CHECK(kernel({.winograd = "off"}).find("+gemm") != std::string::npos);
  CHECK_FALSE(kernel({.winograd = "off"}).starts_with("winograd"));
  CHECK_THROWS_WITH(kernel({.winograd = "yes"}), doctest::Contains("set it to auto or off"));
#if defined(__aarch64__)
  CHECK(kernel({}).ends_with("f32_6x16_neon"));
  CHECK_THROWS_WITH(kernel({.isa = "sve"}), doctest::Contains("set it to auto"));
#else
  CHECK(kernel({}).ends_with((real_features() & TENON_CPU_AVX512) != 0 ? "_avx512" : "_avx2"));
  CHECK(kernel({.features = TENON_CPU_AVX2}).ends_with("_avx2"));
  CHECK_THROWS_WITH(kernel({.isa = "avx512", .features = TENON_CPU_AVX2}),
                    doctest::Contains("avx512, which this CPU lacks"));
  CHECK_THROWS_WITH(kernel({.isa = "sse"}), doctest::Contains("set it to auto, avx2, avxvnni,"));
#endif
}

TEST_CASE("a CPU without the least instruction set has no device, and is told why") {
  CHECK_THROWS_WITH(run_on_cpu({}, {.features = 0}),
                    doctest::Contains(kLeastIsa == "neon" ? "no NEON" : "neither AVX2"));
}

}  // namespace
}  // namespace tenon::test

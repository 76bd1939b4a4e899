// The matrix operators of the CPU plugin, against the reference plugin.
#include <algorithm>
#include <cmath>
#include <set>

#include <doctest/doctest.h>

#include "conv_case.hpp"
#include "fake_host.hpp"

namespace tenon::test {
namespace {

std::string check_conv(const ConvCase& conv, Op op = Op::Conv) {
  INFO(conv.describe());
  TestGraph graph;
  graph.output(conv.add_to(graph, graph.input(conv.input), op));
  return check_against_reference(graph).kernels.at(0);
}

void check_mat_mul(Shape a_batches, Shape b_batches, int64_t rows, int64_t depth, int64_t columns) {
  Shape result;
  std::ranges::transform(a_batches, b_batches, std::back_inserter(result), std::ranges::max);
  result.insert(result.end(), {rows, columns});
  for (int64_t variant = 0; variant < 8; ++variant) {
    INFO(rows, "x", depth, "x", columns, ", variant ", variant);
    const int64_t transposes_a = variant % 2;
    const int64_t transposes_b = variant / 2 % 2;
    Shape a = a_batches;
    Shape b = b_batches;
    a.insert(a.end(), {transposes_a != 0 ? depth : rows, transposes_a != 0 ? rows : depth});
    b.insert(b.end(), {transposes_b != 0 ? columns : depth, transposes_b != 0 ? depth : columns});
    TestGraph graph;
    graph.output(graph.node(
        Op::MatMul, {graph.input(a), variant < 4 ? graph.constant(b) : graph.input(b)}, {result},
        {{"transpose_a", Shape{transposes_a}}, {"transpose_b", Shape{transposes_b}}}));
    const std::string kernel = check_against_reference(graph).kernels.at(0);
    CHECK((kernel.starts_with("gemm_f32_") || kernel.starts_with("dots_f32_")));
  }
}

TEST_CASE("MatMul takes any extents, transposed or not, with constant or computed weights") {
  SKIP_WITHOUT_KERNELS();
  check_mat_mul({}, {}, 1, 1, 1);
  check_mat_mul({}, {}, 1, 700, 333);
  check_mat_mul({}, {}, 7, 0, 19);
  check_mat_mul({}, {}, 50, 33, 1);
  check_mat_mul({}, {}, 131, 45, 150);
  check_mat_mul({}, {}, 26, 1100, 70);
}

TEST_CASE("MatMul broadcasts the batches of either operand") {
  SKIP_WITHOUT_KERNELS();
  check_mat_mul({2, 3}, {2, 3}, 9, 20, 17);
  check_mat_mul({2, 3}, {1, 1}, 9, 20, 17);
  check_mat_mul({1, 1}, {2, 3}, 9, 20, 17);
  check_mat_mul({2, 3}, {2, 1}, 40, 64, 40);
  check_mat_mul({2, 1, 2}, {1, 3, 1}, 5, 8, 9);
}

TEST_CASE("Conv takes any window along one, two or three axes, in groups") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(2);
  for (int i = 0; i < 120; ++i) {
    const int64_t channels = pick(random, {1, 2, 3, 8, 21});
    const int64_t outputs = pick(random, {1, 7, 16, 24, 35, 70, 140});
    check_conv(random_conv(random, channels, outputs, pick(random, {1, 1, 1, 2, 3})));
  }
}

TEST_CASE("Conv cuts a deep window anywhere") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_conv({{1, 9, 8, 150}, 140, {3, 3}, {2, 2}, {1, 1, 1, 1}}).starts_with("windows+"));
  check_conv({{1, 6, 7, 202}, 260, {3, 3}, {1, 1}, {2, 2, 2, 2}, {2, 2}, 2});
}

TEST_CASE("a Conv with few outputs in a group reads its windows in place") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_conv({{2, 31, 700, 3}, 32, {3, 3}, {2, 2}, {1, 1, 1, 1}}).starts_with("segments+"));
  CHECK(check_conv({{1, 20, 9, 24}, 24, {3, 3}, {1, 1}, {1, 1, 1, 1}, {}, 8})
            .starts_with("segments+"));
}

TEST_CASE("a Conv's small groups share vectors, with any stride or dilation that slides") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t group : {2, 4, 8}) {
    for (const auto& [stride, dilation] : {std::pair{1, 1}, {2, 1}, {1, 3}}) {
      const std::string kernel = check_conv({{2, 7, 20, 5 * group},
                                             5 * group,
                                             {3, 3},
                                             {stride, stride},
                                             {dilation, dilation, 0, dilation},
                                             {dilation, dilation},
                                             5});
      CHECK((group != 4 || kernel.starts_with("grouped_") || kernel.starts_with("shuffled_")));
    }
  }
}

TEST_CASE("a dilated depthwise Conv slides too") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t width : {1, 2, 9, 37}) {
    CHECK(check_conv({{1, 9, width, 19}, 19, {5, 5}, {1, 1}, {4, 6, 4, 6}, {2, 3}, 19})
              .starts_with("depthwise_f32_5x5s1"));
  }
}

TEST_CASE("a product with one or two columns takes its vectors along the depth") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_conv({{1, 50, 19}, 1, {7}, {1}, {3, 3}}).starts_with("segments+dots_"));
  CHECK(check_conv({{2, 5, 9, 70}, 2, {1, 1}}).starts_with("dots_"));
  CHECK(
      check_conv({{1, 6, 11, 24}, 1, {2, 2}, {2, 2}}, Op::ConvTranspose).starts_with("taps+dots"));
  check_mat_mul({2}, {2}, 19, 3000, 2);
}

TEST_CASE("a pointwise Conv copies nothing") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_conv({{2, 13, 11, 40}, 100, {1, 1}}).starts_with("gemm_f32_"));
  CHECK(check_conv({.input = {1, 5, 7, 12}, .outputs = 18, .kernel = {1, 1}, .groups = 3})
            .starts_with("gemm_f32_"));
}

TEST_CASE("Conv of no channels, or of padding alone, gives its bias") {
  SKIP_WITHOUT_KERNELS();
  check_conv({{1, 4, 4, 0}, 5, {3, 3}});
  check_conv({{1, 0, 4, 6}, 5, {3, 3}, {1, 1}, {2, 2, 2, 2}});
  check_conv({{1, 4, 0, 6}, 6, {3, 3}, {1, 1}, {2, 2, 2, 2}, {1, 1}, 6});
}

TEST_CASE("depthwise Conv takes any window and channel multiplier") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(3);
  std::set<std::string> kernels;
  for (int i = 0; i < 150; ++i) {
    const int64_t multiplier = pick(random, {1, 1, 1, 2, 3});
    kernels.insert(check_conv(random_conv(random, 1, multiplier, pick(random, {2, 8, 19, 48}))));
  }
  for (const char* window : {"3x3s1", "3x3s2", "5x5s1", "5x5s2", "any"}) {
    CHECK(kernels.erase(std::string("depthwise_f32_") + window + "_" + kLeastIsa) == 1);
  }
  CHECK(kernels.empty());
}

TEST_CASE("Winograd's method takes partial tiles, any padding and any number of channels") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_conv({{2, 15, 22, 37}, 75, {3, 3}, {1, 1}, {1, 0, 2, 1}})
            .starts_with("winograd_f32_4x4"));
  CHECK(check_conv({{1, 30, 31, 32}, 32, {3, 3}}).starts_with("winograd_f32_4x4"));
  CHECK(check_conv({{1, 7, 7, 130}, 200, {3, 3}, {1, 1}, {1, 1, 1, 1}})
            .starts_with("winograd_f32_2x2"));
}

TEST_CASE("ConvTranspose takes any window along one, two or three axes, in groups") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(4);
  for (int i = 0; i < 80; ++i) {
    const int64_t channels = pick(random, {1, 3, 17});
    const int64_t outputs = pick(random, {1, 5, 20});
    ConvCase conv = random_conv(random, channels, outputs, pick(random, {1, 1, 3}));
    const size_t axes = conv.kernel.size();
    for (size_t axis = 0; axis < axes; ++axis) {
      conv.input[axis + 1] = (conv.input[axis + 1] + 1) / 2;
      conv.pads[axis] = std::min(conv.pads[axis], conv.kernel[axis] - 1);
      conv.pads[axes + axis] = pick(random, {0, -1, -2});
    }
    CHECK(check_conv(conv, Op::ConvTranspose).starts_with("taps+"));
  }
  const ConvCase depthwise{{2, 5, 13, 19}, 19, {4, 4}, {2, 2}, {1, 1, 1, 1}, {}, 19};
  CHECK(check_conv(depthwise, Op::ConvTranspose).starts_with("taps+depthwise"));
}

/// `extras` are a bias, first states and a length for each sequence.
TestGraph& add_recurrent(TestGraph& graph, Op op, std::vector<Attribute> attributes, bool extras,
                         const std::vector<int32_t>& lengths = {5, 0, 3}) {
  const int64_t units = 21;
  const int64_t gate_units = units * (op == Op::Lstm ? 4 : op == Op::Gru ? 3 : 1);
  const Shape state{3, units};
  std::vector inputs{
      graph.input({5, 3, 11}), graph.constant({gate_units, 11}, 0.3F),
      extras ? graph.input({gate_units, units}, 0.3F) : graph.constant({gate_units, units}, 0.3F)};
  if (extras) {
    inputs.insert(inputs.end(), {graph.constant({2 * gate_units}), graph.integer_input(lengths),
                                 graph.input(state), graph.input(state)});
  }
  inputs.resize(op == Op::Lstm ? 8 : 6, TENON_NO_VALUE);
  std::vector<Shape> results{{5, 3, units}, state, state};
  results.resize(op == Op::Lstm ? 3 : 2);
  attributes.insert(attributes.end(), {{"clip", std::vector{INFINITY}},
                                       {"alphas", std::vector<float>(3)},
                                       {"betas", std::vector<float>(3)}});
  const uint32_t first = graph.node(op, inputs, results, attributes);
  for (uint32_t i = 0; i < results.size(); ++i) {
    graph.output(first + i);
  }
  return graph;
}

TEST_CASE("recurrent layers run in either direction, from given states and to given lengths") {
  SKIP_WITHOUT_KERNELS();
  const Attribute f{"f", "sigmoid"};
  const Attribute g{"g", "tanh"};
  for (int64_t variant = 0; variant < 4; ++variant) {
    const auto check = [&](Op op, std::vector<Attribute> attributes) {
      INFO(name_of(op), ", variant ", variant);
      attributes.push_back({"reverse", Shape{variant % 2}});
      TestGraph graph;
      check_against_reference(add_recurrent(graph, op, attributes, variant >= 2));
    };
    check(Op::Rnn, {{"f", "tanh"}});
    check(Op::Gru, {f, g, {"linear_before_reset", Shape{0}}});
    check(Op::Gru, {f, g, {"linear_before_reset", Shape{1}}});
    check(Op::Lstm, {f, g, {"h", "tanh"}, {"couple_forget", Shape{0}}});
  }
}

TEST_CASE("a recurrent layer refuses a length beyond its input, and declines other activations") {
  SKIP_WITHOUT_KERNELS();
  const Attribute forward{"reverse", Shape{0}};
  TestGraph too_long;
  add_recurrent(too_long, Op::Rnn, {{"f", "tanh"}, forward}, true, {5, 6, 1});
  CHECK_THROWS_WITH(run_on_cpu(too_long), doctest::Contains("length 6 is out of range"));
  TestGraph rectified;
  add_recurrent(rectified, Op::Rnn, {{"f", "relu"}, forward}, false);
  CHECK_THROWS_WITH(run_on_cpu(rectified), doctest::Contains("only the default activations"));
}

}  // namespace
}  // namespace tenon::test

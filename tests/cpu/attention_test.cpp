// The Attention step of the CPU plugin, and the views that it reads and writes through.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <doctest/doctest.h>

#include "fake_host.hpp"

namespace tenon::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
const std::string kTiled = "attention_tiled_f32_" + kLeastIsa;
const std::string kDirect = "attention_direct_f32_" + kLeastIsa;

using Kernels = std::vector<std::string>;

uint32_t attend(TestGraph& graph, const std::vector<uint32_t>& inputs, bool zero_nans = false) {
  Shape result = graph.shape(inputs[0]);
  for (const uint32_t input : inputs) {
    for (size_t axis = 0; axis + 2 < result.size(); ++axis) {
      result[axis] = result[axis] == 1 ? graph.shape(input)[axis] : result[axis];
    }
  }
  result.back() = graph.shape(inputs[2]).back();
  return graph.node(Op::Attention, inputs, {result},
                    {{"scale", std::vector{0.7F}}, {"zero_nans", Shape{zero_nans ? 1 : 0}}});
}

uint32_t transpose(TestGraph& graph, uint32_t x, const Shape& permutation) {
  Shape result;
  for (const int64_t axis : permutation) {
    result.push_back(graph.shape(x)[axis]);
  }
  return graph.node(Op::Transpose, {x}, {result}, {{"permutation", permutation}});
}

uint32_t reshape(TestGraph& graph, uint32_t x, const Shape& shape) {
  return graph.node(Op::Reshape, {x}, {shape}, {{"shape", shape}});
}

uint32_t slice(TestGraph& graph, uint32_t x, size_t axis, int64_t start, int64_t extent,
               int64_t step = 1) {
  Shape shape = graph.shape(x);
  Shape starts(shape.size(), 0);
  Shape steps(shape.size(), 1);
  shape[axis] = extent;
  starts[axis] = start;
  steps[axis] = step;
  return graph.node(Op::Slice, {x}, {shape},
                    {{"starts", starts}, {"steps", steps}, {"shape", shape}});
}

/// [2, tokens, 3 * 3 * 20] to three of [2, 3, tokens, 20].
std::vector<uint32_t> split_heads(TestGraph& graph, uint32_t projection) {
  const Shape heads{2, graph.shape(projection)[1], 3, 20};
  std::vector<uint32_t> parts;
  for (const int64_t start : {0, 60, 120}) {
    const uint32_t part = reshape(graph, slice(graph, projection, 2, start, 60), heads);
    parts.push_back(transpose(graph, part, {0, 2, 1, 3}));
  }
  return parts;
}

Kernels check_shapes(const std::vector<Shape>& shapes) {
  TestGraph graph;
  std::vector<uint32_t> inputs(shapes.size());
  std::ranges::transform(shapes, inputs.begin(),
                         [&](const Shape& shape) { return graph.input(shape, 2); });
  graph.output(attend(graph, inputs));
  return check_against_reference(graph).kernels;
}

TEST_CASE("attention is right for every remainder of queries, keys, depth and width") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t queries : {1, 4, 5, 13}) {
    for (int64_t size = 1; size <= 70; ++size) {
      const int64_t depth = size * 3 % 71;
      const int64_t width = size * 5 % 141;
      INFO(queries, " queries, ", size, " keys, depth ", depth, ", width ", width);
      CHECK(check_shapes({{queries, depth}, {size, depth}, {size, width}, {queries, size}}) ==
            Kernels{queries <= 4 ? kDirect : kTiled});
    }
  }
}

TEST_CASE("attention is right over several blocks of keys and of queries") {
  SKIP_WITHOUT_KERNELS();
  CHECK(check_shapes({{3, 101, 16}, {3, 601, 16}, {3, 601, 24}}) == Kernels{kTiled});
  CHECK(check_shapes({{1, 700, 4}, {1, 270, 4}, {1, 270, 64}, {1, 700, 270}}) == Kernels{kTiled});
  CHECK(check_shapes({{5, 1, 64}, {5, 2100, 64}, {5, 2100, 64}, {1, 1, 2100}}) == Kernels{kDirect});
}

TEST_CASE("each operand of attention may repeat along any leading axis, and a mask along any") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t queries : {1, 7}) {
    for (uint32_t repeats = 0; repeats < 1024; repeats += queries == 1 ? 3 : 5) {
      INFO(queries, " queries, pattern ", repeats);
      std::vector<Shape> shapes{
          {2, 5, queries, 6}, {2, 5, 11, 6}, {2, 5, 11, 9}, {2, 5, queries, 11}};
      for (uint32_t bit = 0; bit < 10; ++bit) {
        if ((repeats >> bit & 1U) != 0) {
          (bit < 6 ? shapes[bit / 2][bit % 2] : shapes[3][bit - 6]) = 1;
        }
      }
      const Kernels kernels = check_shapes(shapes);
      CHECK((kernels == Kernels{kTiled} || kernels == Kernels{kDirect}));
    }
  }
}

TEST_CASE("attention without keys gives zeros, and without depth weighs by the mask alone") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t keys = transpose(graph, graph.input({0, 2, 4}), {1, 0, 2});
  graph.output(transpose(graph, attend(graph, {graph.input({2, 3, 4}), keys, keys}), {1, 0, 2}));
  CHECK(run_on_cpu(graph).outputs[0] == std::vector<float>(24, 0.0F));
  CHECK(check_shapes({{2, 9, 0}, {2, 5, 0}, {2, 5, 3}, {1, 9, 5}}) == Kernels{kTiled});
  CHECK(check_shapes({{2, 1, 0}, {2, 5, 0}, {2, 5, 3}}) == Kernels{kDirect});
  CHECK(check_shapes({{2, 0, 4}, {2, 5, 4}, {2, 5, 3}}).empty());
}

TEST_CASE("masks may hide whole blocks of keys, with -infinity or with the lowest float") {
  SKIP_WITHOUT_KERNELS();
  constexpr int64_t kKeys = 1100;
  for (const float hidden : {-kInfinity, std::numeric_limits<float>::lowest(), -10000.0F}) {
    for (const int64_t queries : {3, 9}) {
      TestGraph graph;
      const uint32_t mask = graph.input({queries, kKeys});
      for (int64_t query = 0; query < queries; ++query) {
        // Only the first keys, only the middle ones, or only the last one.
        const int64_t first = std::array<int64_t, 3>{0, 600, kKeys - 1}[query % 3];
        for (int64_t key = 0; key < kKeys; ++key) {
          graph.elements(mask)[query * kKeys + key] = key < first || key > first + 9 ? hidden : 0;
        }
      }
      graph.output(attend(graph, {graph.input({queries, 8}), graph.input({kKeys, 8}),
                                  graph.input({kKeys, 5}), mask}));
      CHECK(check_against_reference(graph).kernels == Kernels{queries == 3 ? kDirect : kTiled});
    }
  }
}

/// The result for the second of `queries`, whose mask is `rest` but for `odd` at one key. The other
/// queries must be unharmed. Key k's value is k.
float attend_with_mask(int64_t queries, float rest, float odd, int64_t position, bool zero_nans) {
  constexpr int64_t kKeys = 1101;
  TestGraph graph;
  const uint32_t values = graph.input({kKeys, 1});
  const uint32_t mask = graph.input({queries, kKeys});
  std::iota(graph.elements(values), graph.elements(values) + kKeys, 0.0F);
  std::fill_n(graph.elements(mask) + kKeys, kKeys, rest);
  graph.elements(mask)[kKeys + position] = odd;
  graph.output(
      attend(graph, {graph.input({queries, 4}), graph.input({kKeys, 4}), values, mask}, zero_nans));
  const Outcome outcome = run_on_cpu(graph);
  CHECK(outcome.kernels.at(0).starts_with(queries == 3 ? "attention_direct" : "attention_tiled"));
  CHECK(outcome.outputs[0][0] > 1);
  CHECK(outcome.outputs[0][2] > 1);
  return outcome.outputs[0][1];
}

TEST_CASE("a row without a softmax gives NaN, or zeros if asked, and a lowest one is uniform") {
  SKIP_WITHOUT_KERNELS();
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  for (const int64_t queries : {3, 9}) {
    for (const int64_t position : {0, 700, 1100}) {
      for (const auto [rest, odd] : {std::array{-kInfinity, -kInfinity}, std::array{0.0F, kNan},
                                     std::array{0.0F, kInfinity}, std::array{-kInfinity, kNan}}) {
        INFO(queries, " queries, ", odd, " at ", position, " among ", rest);
        CHECK(std::isnan(attend_with_mask(queries, rest, odd, position, false)));
        CHECK(attend_with_mask(queries, rest, odd, position, true) == 0);
      }
    }
    CHECK(attend_with_mask(queries, kLowest, kLowest, 0, false) == doctest::Approx(550));
    CHECK(attend_with_mask(queries, kLowest, kLowest, 0, true) == doctest::Approx(550));
  }
}

TEST_CASE("splitting a projection into heads and joining them is part of the attention step") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t tokens : {1, 3, 37}) {
    TestGraph graph;
    const uint32_t heads = attend(graph, split_heads(graph, graph.input({2, tokens, 180})));
    graph.output(reshape(graph, transpose(graph, heads, {0, 2, 1, 3}), {2, tokens, 60}));
    CHECK(check_against_reference(graph).kernels == Kernels{tokens <= 4 ? kDirect : kTiled});
    CHECK(check_against_reference(graph, false).kernels.size() == 8);
  }
}

TEST_CASE("a Transpose that only the query, key and value share is absorbed too") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t parts = reshape(graph, graph.input({2, 9, 180}), {2, 9, 3, 3, 20});
  const uint32_t stacked = transpose(graph, parts, {2, 0, 3, 1, 4});
  const uint32_t query = reshape(graph, slice(graph, stacked, 0, 0, 1), {2, 3, 9, 20});
  const uint32_t key = reshape(graph, slice(graph, stacked, 0, 2, 1), {2, 3, 9, 20});
  graph.output(attend(graph, {query, key, key}));
  CHECK(check_against_reference(graph).kernels == Kernels{kTiled});
}

TEST_CASE("attention reads and writes through every order of axes, and through strided slices") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t queries : {2, 19}) {
    Shape order{0, 1, 2, 3};
    do {
      TestGraph graph;
      const auto permuted = [&](const Shape& shape) {
        Shape stored(shape.size());
        for (size_t axis = 0; axis < shape.size(); ++axis) {
          stored[order[axis]] = shape[axis];
        }
        return transpose(graph, graph.input(stored), order);
      };
      const uint32_t value = slice(graph, permuted({2, 3, 90, 17}), 2, 1, 45, 2);
      const uint32_t key = permuted({2, 3, 45, 12});
      graph.output(
          transpose(graph, attend(graph, {permuted({2, 3, queries, 12}), key, value}), order));
      const Kernels kernels = check_against_reference(graph).kernels;
      CHECK((kernels == Kernels{kTiled} || kernels == Kernels{kDirect}));
    } while (std::ranges::next_permutation(order).found);
  }
}

TEST_CASE("decoding reads keys and values with swapped axes where they are") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t cache = transpose(graph, graph.input({3, 21, 1203}), {0, 2, 1});
  graph.output(attend(graph, {graph.input({3, 1, 21}), cache, cache}));
  CHECK(check_against_reference(graph).kernels == Kernels{kDirect});
}

TEST_CASE("a view that is an output, has another reader or is also the mask keeps its steps") {
  SKIP_WITHOUT_KERNELS();
  for (const int use : {0, 1, 2, 3}) {
    TestGraph graph;
    std::vector<uint32_t> inputs = split_heads(graph, graph.input({2, 20, 180}));
    if (use == 2) {
      inputs.push_back(inputs[1]);
    }
    const uint32_t heads = attend(graph, inputs);
    graph.output(transpose(graph, heads, {0, 2, 1, 3}));
    if (use != 2) {
      graph.output(use == 0   ? inputs[1]
                   : use == 1 ? graph.elementwise(Op::Neg, {inputs[1]})
                              : heads);
    }
    // The key's Slice and Transpose, perhaps with the Neg; or else the last Transpose.
    CHECK(check_against_reference(graph).kernels.size() == std::array<size_t, 4>{3, 4, 3, 2}[use]);
  }
}

TEST_CASE("a Reshape that strides cannot express, or a backward Slice, is not absorbed") {
  SKIP_WITHOUT_KERNELS();
  for (const int64_t batches : {1, 2}) {
    TestGraph graph;
    const uint32_t split = transpose(graph, graph.input({batches, 9, 3, 8}), {0, 2, 1, 3});
    const uint32_t query = reshape(graph, split, {batches * 3, 9, 8});
    const uint32_t key = slice(graph, graph.input({batches * 3, 11, 8}), 1, 10, 11, -1);
    const uint32_t heads = attend(graph, {query, key, graph.input({batches * 3, 11, 8})});
    graph.output(transpose(graph, reshape(graph, heads, {batches, 3, 9, 8}), {0, 2, 1, 3}));
    CHECK(check_against_reference(graph).kernels.size() == (batches == 1 ? 2 : 4));
  }
}

TEST_CASE("every Reshape of a permuted or sliced query keeps its meaning") {
  SKIP_WITHOUT_KERNELS();
  for (const Shape& shape : {Shape{1, 24, 2}, {2, 3, 8}, {6, 2, 4}, {3, 4, 4}, {4, 1, 12}}) {
    Shape order{0, 1, 2, 3};
    do {
      TestGraph graph;
      const uint32_t part = slice(graph, graph.input({2, 1, 7, 4}), 2, 1, 6);
      const uint32_t query = reshape(graph, transpose(graph, part, order), shape);
      graph.output(attend(graph, {query, graph.input({1, 5, shape[2]}), graph.input({1, 5, 3})}));
      CHECK(check_against_reference(graph).kernels.back().starts_with("attention"));
    } while (std::ranges::next_permutation(order).found);
  }
}

TEST_CASE("a Transpose between two attentions belongs to one of them") {
  SKIP_WITHOUT_KERNELS();
  TestGraph graph;
  const uint32_t x = graph.constant({5, 7, 8});
  const uint32_t turned =
      transpose(graph, attend(graph, {graph.input({5, 7, 8}), x, x}), {1, 0, 2});
  graph.output(attend(graph, {turned, turned, turned}));
  CHECK(check_against_reference(graph).kernels == Kernels{kTiled, kTiled});
}

}  // namespace
}  // namespace tenon::test

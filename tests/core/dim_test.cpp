#include "graph/dim.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <doctest/doctest.h>

#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

const Dim kBatch = Dim::symbol(0, {0, kMaxElements});
const Dim kLength = Dim::symbol(1, {0, kMaxElements});
const Dim kData = Dim::symbol(2, {});

/// An expression beside its value, which is computed with plain arithmetic.
struct Sample {
  Dim dim;
  int64_t value;
};

Sample combine(uint32_t kind, const Sample& a, const Sample& b, const Sample& c) {
  const double ratio =
      static_cast<double>(a.value) / static_cast<double>(b.value == 0 ? 1 : b.value);
  switch (b.value == 0 && kind >= 8 ? 0 : kind) {
    case 0:
      return {a.dim + b.dim, a.value + b.value};
    case 1:
      return {a.dim - b.dim, a.value - b.value};
    case 2:
      return {a.dim * b.dim, a.value * b.value};
    case 3:
      return {min(a.dim, b.dim), std::min(a.value, b.value)};
    case 4:
      return {max(a.dim, b.dim), std::max(a.value, b.value)};
    case 5:
      return {less(a.dim, b.dim), a.value < b.value ? 1 : 0};
    case 6:
      return {equal(a.dim, b.dim), a.value == b.value ? 1 : 0};
    case 7:
      return {select(a.dim, b.dim, c.dim), a.value != 0 ? b.value : c.value};
    case 8:
      return {ceil_div(a.dim, b.dim), static_cast<int64_t>(std::ceil(ratio))};
    default:
      return {floor_div(a.dim, b.dim), static_cast<int64_t>(std::floor(ratio))};
  }
}

TEST_CASE("simplifying an expression keeps its value, within its bounds") {
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    std::mt19937 engine(seed);
    const auto draw = [&](int64_t low, int64_t high) {
      return low + static_cast<int64_t>(engine() % static_cast<uint64_t>(high - low + 1));
    };
    const std::array<int64_t, 3> symbols{draw(0, 9), draw(0, 30), draw(-9, 9)};
    std::vector<Sample> pool{{kBatch, symbols[0]}, {kLength, symbols[1]}, {kData, symbols[2]}};
    for (int i = 0; i < 3; ++i) {
      const int64_t value = draw(-4, 6);
      pool.push_back({value, value});
    }
    for (int i = 0; i < 8 && std::abs(pool.back().value) < 10000; ++i) {
      const auto pick = [&] { return pool[engine() % pool.size()]; };
      const std::array operands{pick(), pick(), pick()};
      const Sample made = combine(engine() % 11, operands[0], operands[1], operands[2]);
      CAPTURE(seed);
      REQUIRE(DimEvaluator(symbols)(made.dim) == made.value);
      REQUIRE(made.dim.bounds().low <= made.value);
      REQUIRE(made.dim.bounds().high >= made.value);
      pool.push_back(made);
    }
  }
}

TEST_CASE("expressions that exporters spell differently are equal") {
  CHECK(floor_div(kBatch * kLength * 768, kLength * 64 * kBatch) == 12);
  CHECK(floor_div(kBatch * (kLength + kData) * 6, (kData + kLength) * 2) == kBatch * 3);
  CHECK(floor_div(floor_div(kLength + 1, 2) + 1, 2) == ceil_div(kLength, 4));
  CHECK(floor_div(kLength + 2 - 3, 2) + 1 == ceil_div(kLength, 2));
  CHECK(min(kLength, INT64_MAX) == kLength);
  CHECK(max(kLength + kBatch, kBatch) == kBatch + kLength);
  CHECK(equal(kLength, -1) == 0);
  CHECK(broadcast(broadcast(kBatch, kLength), kBatch) == broadcast(kLength, kBatch));
  CHECK(kBatch != kLength);
}

TEST_CASE("a size is scaled in float32, as exporters do") {
  CHECK(scaled(10, float_to_bits(0.7F)) == 7);
  CHECK(scaled(kLength, float_to_bits(2)) == kLength * 2);
  const std::array<int64_t, 3> symbols{0, 5, float_to_bits(0.5F).constant()};
  CHECK(DimEvaluator(symbols)(scaled(kLength, kData)) == 2);
}

TEST_CASE("overflow and division by zero are errors") {
  const std::array<int64_t, 3> symbols{0, 4, INT64_MAX};
  CHECK(mentions(failure_of([&] { DimEvaluator{symbols}(kData * kLength); }), "does not fit"));
  CHECK(
      mentions(failure_of([&] { DimEvaluator{symbols}(floor_div(kLength, kBatch)); }), "by zero"));
  CHECK(DimEvaluator(symbols)(select(kBatch, floor_div(kLength, kBatch), 7)) == 7);
}

TEST_CASE("an expression that uses each part twice is evaluated in linear time") {
  Dim dim = kData;
  int64_t expected = 1000;
  for (int i = 0; i < 200; ++i) {
    dim = max(floor_div(dim, 2), 900 - dim);
    expected = std::max(expected / 2, 900 - expected);
  }
  const std::array<int64_t, 3> symbols{0, 0, 1000};
  CHECK(DimEvaluator(symbols)(dim) == expected);
}

}  // namespace
}  // namespace tenon::core::test

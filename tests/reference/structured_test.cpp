#include <cmath>
#include <numbers>

#include <doctest/doctest.h>

#include "one_node.hpp"

namespace tenon::conform {
namespace {

using attribute::flag;
using attribute::integer;
using attribute::text;
using enum DType;

core::Attribute list(const char* name, Dims values) {
  return attribute::integers(name, std::move(values));
}

Attributes window(int64_t stride, Dims pads, bool channels_last, Attributes others) {
  others.insert(others.end(),
                {list("strides", {stride}), list("dilations", {1}), list("pads", std::move(pads)),
                 flag("channels_last", channels_last)});
  return others;
}

TEST_CASE("an index out of range fails the run, giving the index and the range") {
  const Tensor x = floats({1, 2, 3});
  const auto message = doctest::Contains("the index 3 is out of range: it must be from -3 to 2");
  const Attributes axis{integer("axis", 0)};
  const auto replace = text("reduction", "none");
  const Tensor tuple = integers({3}, Int64, {{1, 1}});
  CHECK(run(Op::Gather, {x, integers({-3, 2})}, axis) == "1 3");
  CHECK(failure_of(Op::Gather, {x, integers({3})}, axis) == message);
  CHECK(failure_of(Op::Gather, {x, integers({INT64_MIN})}, axis) ==
        doctest::Contains("out of range"));
  CHECK(failure_of(Op::GatherElements, {x, integers({3}, Int32)}, axis) == message);
  CHECK(failure_of(Op::GatherND, {x, tuple}, {integer("batch_axes", 0)}) == message);
  CHECK(failure_of(Op::ScatterElements, {x, integers({3}), floats({0})}, {axis[0], replace}) ==
        message);
  CHECK(failure_of(Op::ScatterND, {x, tuple, floats({0})}, {replace}) == message);
}

TEST_CASE("a scatter combines repeated indices in order") {
  const std::vector operands{floats({1, 1}), integers({0, -2, 0}), floats({2, 5, 3})};
  CHECK(run(Op::ScatterElements, operands, {integer("axis", 0), text("reduction", "none")}) ==
        "3 1");
  CHECK(run(Op::ScatterElements, operands, {integer("axis", 0), text("reduction", "mul")}) ==
        "30 1");
}

TEST_CASE("padding reflects and wraps as often as it needs to") {
  const auto pad = [](const char* mode) {
    return run(Op::Pad, {integers({1, 2, 3})}, {list("pads", {5, 4}), text("mode", mode)});
  };
  CHECK(pad("reflect") == "2 1 2 3 2 1 2 3 2 1 2 3");
  CHECK(pad("wrap") == "2 3 1 2 3 1 2 3 1 2 3 1");
  CHECK(pad("edge") == "1 1 1 1 1 1 2 3 3 3 3 3");
}

TEST_CASE("reducing nothing gives each reduction's identity") {
  const Attributes axes{list("axes", {0})};
  CHECK(run(Op::ReduceSum, {floats({})}, axes) == "0");
  CHECK(run(Op::ReduceProd, {floats({})}, axes) == "1");
  CHECK(run(Op::ReduceMean, {floats({})}, axes) == "nan");
  CHECK(run(Op::ReduceMean, {integers({})}, axes) == "0");
  CHECK(run(Op::ReduceMax, {floats({})}, axes) == "-inf");
  CHECK(run(Op::ReduceMax, {integers({}, Int16)}, axes) == "-32768");
  CHECK(run(Op::ReduceMin, {integers({}, UInt8)}, axes) == "255");
  CHECK(run(Op::ReduceMin, {integers({}, Bool)}, axes) == "1");
  CHECK(run(Op::MatMul, {floats({}, {{2, 0}}), floats({}, {{0, 1}})},
            {flag("transpose_a", false), flag("transpose_b", false)}) == "0 0");
}

TEST_CASE("sums are accumulated in more than their type's precision") {
  const Attributes plain{flag("transpose_a", false), flag("transpose_b", true)};
  const Tensor ones = floats(Doubles(4096, 1), {{1, 4096}}, Float16);
  CHECK(run(Op::ReduceSum, {ones}, {list("axes", {1})}) == "4096");
  CHECK(run(Op::MatMul, {ones, ones}, plain) == "4096");
  CHECK(run(Op::MatMul, {floats({1e9, 1, -1e9}, {{1, 3}}), floats({1, 1, 1}, {{1, 3}})}, plain) ==
        "1");
}

TEST_CASE("NaN and ties have their stated places among the extremes") {
  const Tensor x = floats({2, kNaN, 1, 2, kNaN});
  CHECK(run(Op::ArgMax, {x}, {integer("axis", 0), text("ties", "first")}) == "1");
  CHECK(run(Op::ArgMin, {x}, {integer("axis", 0), text("ties", "last")}) == "4");
  const auto top = [&](bool largest) {
    return text_of(
        run_all(Op::TopK, {x}, {integer("axis", 0), integer("k", 4), flag("largest", largest)})[1]);
  };
  CHECK(top(true) == "1 4 0 3");
  CHECK(top(false) == "2 0 3 1");
}

TEST_CASE("convolution gives the same numbers in both layouts") {
  // The channels are 1 2 3 and 10 20 30, and the filters add or subtract neighbours.
  const Tensor weights = floats({1, 1, 1, -1}, {{2, 1, 2}});
  const Tensor bias = floats({0, 100});
  const Attributes groups{integer("groups", 2)};
  const Tensor first = floats({1, 2, 3, 10, 20, 30}, {{1, 2, 3}});
  const Tensor last = floats({1, 10, 2, 20, 3, 30}, {{1, 3, 2}});
  CHECK(run(Op::Conv, {first, weights, bias}, window(1, {0, 1}, false, groups)) ==
        "3 5 3 90 90 130");
  CHECK(run(Op::Conv, {last, weights, bias}, window(1, {0, 1}, true, groups)) == "3 90 5 90 3 130");
  CHECK(run(Op::ConvTranspose, {first, weights, bias}, window(2, {3, -1}, false, groups)) ==
        "2 3 3 0 80 130 70 100");
  CHECK(run(Op::ConvTranspose, {last, weights, bias}, window(2, {3, -1}, true, groups)) ==
        "2 80 3 130 3 70 0 100");
}

TEST_CASE("pooling tells taps in the pads from taps beyond them") {
  const Tensor x = floats({3, 6, 9, 12}, {{1, 1, 4}});
  const auto average = [&](bool count_pads) {
    const Attributes pool{list("kernel", {3}), flag("ceil_mode", true),
                          flag("count_pads", count_pads)};
    return run(Op::AveragePool, {x}, window(2, {1, 1}, false, pool));
  };
  CHECK(average(true) == "3 9 6");
  CHECK(average(false) == "4.5 9 12");
  const Attributes lone = window(1, {1, 0}, false, {list("kernel", {1}), flag("ceil_mode", false)});
  CHECK(run(Op::MaxPool, {floats({-kInfinity}, {{1, 1, 1}}, Float16)}, lone) == "-65504 -inf");
  CHECK(run(Op::ArgMaxPool, {x}, lone) == "-1 0 1 2 3");
}

TEST_CASE("the transform of a pure tone is one spike, whatever the length's factors") {
  for (const int64_t length : {2, 13, 64, 400, 1155}) {
    Doubles tone;
    const int64_t frequency = length / 2;
    for (int64_t i = 0; i < length; ++i) {
      const double turns =
          static_cast<double>(frequency * i % length) / static_cast<double>(length);
      tone.insert(tone.end(),
                  {std::cos(2 * std::numbers::pi * turns), std::sin(2 * std::numbers::pi * turns)});
    }
    const Tensor x = floats(tone, {{length, 2}}, Float64);
    const Tensor spectrum = run_all(Op::Dft, {x}, {flag("inverse", false)})[0];
    const Tensor restored = run_all(Op::Dft, {spectrum}, {flag("inverse", true)})[0];
    for (int64_t i = 0; i < 2 * length; ++i) {
      CHECK(std::abs(spectrum.as_double(i) - (i == 2 * frequency ? length : 0)) < 1e-10);
      CHECK(std::abs(restored.as_double(i) - tone[i]) < 1e-12);
    }
  }
}

TEST_CASE("a determinant needs no nonzero diagonal") {
  CHECK(run(Op::Det, {floats({0, 2, 3, 0, 1, 2, 2, 4}, {{2, 2, 2}})}) == "-6 0");
  CHECK(run(Op::Det, {floats({}, {{0, 0}})}) == "1");
}

TEST_CASE("results of uncertain count are followed by zeros") {
  const std::vector found = run_all(Op::NonZero, {floats({0, kNaN, 0, 2}, {{2, 2}})});
  CHECK(text_of(found[0]) == "0 1 0 0 1 1 0 0");
  CHECK(text_of(found[1]) == "2");
  const auto groups = [](bool sorted) {
    const std::vector parts =
        run_all(Op::Unique, {floats({5, 1, 5, 3}, {{4, 1}})}, {flag("sorted", sorted)});
    return text_of(parts[0]) + ", " + text_of(parts[1]) + ", " + text_of(parts[2]) + ", " +
           text_of(parts[3]);
  };
  CHECK(groups(true) == "1 3 0 0, 2 0 2 1, 1 1 2 0, 3");
  CHECK(groups(false) == "0 1 3 0, 0 1 0 2, 2 1 1 0, 3");
}

TEST_CASE("a recurrent layer starts from each sequence's own last step") {
  // With the identity as its activation, the state is the sum of the inputs so far.
  const Tensor one = floats({1}, {{1, 1}});
  std::vector operands{floats({1, 10, 2, 20, 4, 40}, {{3, 2, 1}}), one, one, floats({0, 0}),
                       integers({3, 2}, Int32)};
  const Attributes attributes{flag("reverse", true), attribute::real("clip", kInfinity),
                              attribute::real("alphas", 1), attribute::real("betas", 0),
                              text("f", "affine")};
  const std::vector results = run_all(Op::Rnn, operands, attributes);
  CHECK(text_of(results[0]) == "7 30 6 20 4 0");
  CHECK(text_of(results[1]) == "7 30");
  operands.back() = integers({3, 4}, Int32);
  CHECK(failure_of(Op::Rnn, operands, attributes) == doctest::Contains("length 4 is out of range"));
}

TEST_CASE("wild coordinates read nothing outside the image") {
  const Tensor image = floats({5, 7}, {{1, 1, 1, 2}});
  const Tensor grid = floats({1e30, 0, -kInfinity, 0}, {{1, 1, 2, 2}});
  const auto sample = [&](const char* padding) {
    return run(Op::GridSample, {image, grid},
               {text("mode", "linear"), text("padding", padding), flag("align_corners", false)});
  };
  CHECK(sample("zeros") == "0 0");
  CHECK(sample("border") == "7 5");
  const Attributes pool{integer("height", 1),    integer("width", 1),
                        integer("samples", 0),   attribute::real("scale", 1),
                        text("mode", "average"), flag("half_pixel", true)};
  const Tensor box = floats({0, 0, 2, 1}, {{1, 4}});
  CHECK(run(Op::RoiAlign, {image, box, integers({0})}, pool) == "6");
  CHECK(failure_of(Op::RoiAlign, {image, box, integers({1})}, pool) ==
        doctest::Contains("index 1"));
  CHECK(failure_of(Op::RoiAlign, {image, floats({0, 0, 1e30, 1}, {{1, 4}}), integers({0})}, pool) ==
        doctest::Contains("too large"));
}

}  // namespace
}  // namespace tenon::conform

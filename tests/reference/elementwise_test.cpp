#include <cmath>

#include <doctest/doctest.h>

#include "one_node.hpp"

namespace tenon::conform {
namespace {

using attribute::text;
using enum DType;

std::string cast(const Tensor& x, DType to) {
  return run(Op::Cast, {x}, {attribute::dtype("to", to)});
}

TEST_CASE("integer arithmetic wraps at the width of its type") {
  CHECK(run(Op::Add, {integers({127, -128}, Int8), integers({1, -1}, Int8)}) == "-128 127");
  CHECK(run(Op::Sub, {integers({0}, UInt16), integers({1}, UInt16)}) == "65535");
  CHECK(run(Op::Mul, {integers({INT64_MAX}), integers({2})}) == "-2");
  CHECK(run(Op::Neg, {integers({INT32_MIN}, Int32)}) == "-2147483648");
  CHECK(run(Op::Abs, {integers({INT64_MIN, -3})}) == "-9223372036854775808 3");
}

TEST_CASE("integer division rounds toward zero and survives the lowest value over -1") {
  CHECK(run(Op::Div, {integers({7, -7, INT64_MIN}), integers({2, 2, -1})}) ==
        "3 -3 -9223372036854775808");
  CHECK(run(Op::Div, {integers({-1}, UInt64), integers({2}, UInt64)}) == "9223372036854775807");
}

TEST_CASE("a remainder takes the sign that its attribute names") {
  const std::vector operands{integers({7, -7, 7, -6, INT64_MIN}), integers({3, 3, -3, 3, -1})};
  CHECK(run(Op::Mod, operands, {text("sign", "divisor")}) == "1 2 -2 0 0");
  CHECK(run(Op::Mod, operands, {text("sign", "dividend")}) == "1 -1 1 0 0");
  CHECK(run(Op::Mod, {floats({-5.5}), floats({2})}, {text("sign", "divisor")}) == "0.5");
}

TEST_CASE("dividing an integer by zero fails the run and names the node") {
  const std::vector operands{integers({1, 2}, Int32), integers({1, 0}, Int32)};
  CHECK(failure_of(Op::Div, operands) ==
        doctest::Contains("\"tested\": an integer is divided by zero"));
  CHECK(failure_of(Op::Mod, operands, {text("sign", "divisor")}) == doctest::Contains("element 1"));
  CHECK(run(Op::Div, {floats({1, 0}), floats({0, 0})}) == "inf nan");
}

TEST_CASE("integer powers are exact, and round toward zero for negative exponents") {
  CHECK(run(Op::Pow, {integers({3, 0, 2, 1, -1, -1, 0}), integers({39, 0, -1, -5, -3, -4, -1})}) ==
        "4052555153018976267 1 0 1 -1 1 0");
}

TEST_CASE("a shift by a negative count, or by the width or more, shifts every bit out") {
  const std::vector operands{integers({-8, -8, -8, 64, 64}, Int8),
                             integers({1, 8, -1, 1, 100}, Int8)};
  CHECK(run(Op::Shift, operands, {text("direction", "left")}) == "-16 0 0 -128 0");
  CHECK(run(Op::Shift, operands, {text("direction", "right")}) == "-4 -1 -1 32 0");
}

TEST_CASE("Not is logical for bool and bitwise for integers") {
  CHECK(run(Op::Not, {integers({0, 1}, Bool)}) == "1 0");
  CHECK(run(Op::Not, {integers({0, 1}, UInt8)}) == "255 254");
}

TEST_CASE("a float cast to an integer is truncated and saturated, and NaN gives zero") {
  const Tensor x = floats({1.9, -1.9, 1e30, -kInfinity, kNaN});
  CHECK(cast(x, Int8) == "1 -1 127 -128 0");
  CHECK(cast(x, UInt32) == "1 0 4294967295 0 0");
  CHECK(cast(x, Int64) == "1 -1 9223372036854775807 -9223372036854775808 0");
  CHECK(cast(floats({0.25, -0.0, kNaN}), Bool) == "1 0 1");
  CHECK(cast(integers({256, 300, -1}), UInt8) == "0 44 255");
}

TEST_CASE("a cast to a 16-bit float rounds once") {
  // Each is just above a tie, and rounding to float32 first would land on the tie.
  CHECK(cast(floats({2049 + 0x1p-30, 2049, 65520}, {}, Float64), Float16) == "2050 2048 inf");
  const Tensor wide = integers({(int64_t{257} << 53) + 1});
  CHECK(run_all(Op::Cast, {wide}, {attribute::dtype("to", BFloat16)})[0].as_double(0) ==
        258 * 0x1p53);
}

TEST_CASE("NaN passes through the operators that choose") {
  CHECK(run(Op::Max, {floats({kNaN, 1, 1}), floats({1, kNaN, 2})}) == "nan nan 2");
  CHECK(run(Op::Min, {floats({kNaN, 1, 1}), floats({1, kNaN, 2})}) == "nan nan 1");
  CHECK(run(Op::Relu, {floats({kNaN, -1})}) == "nan 0");
  CHECK(run(Op::Sign, {floats({kNaN, -3, 0})}) == "nan -1 0");
  CHECK(run(Op::Clip, {floats({kNaN, -9, 9})},
            {attribute::real("min", 0), attribute::real("max", 6)}) == "nan 0 6");
}

TEST_CASE("Round and Quantize send ties to the even neighbour") {
  CHECK(run(Op::Round, {floats({0.5, 1.5, 2.5, -2.5, 2.75, kInfinity})}) == "0 2 2 -2 3 inf");
  CHECK(run(Op::Quantize, {floats({1, 3, 1e9, -1e9, kNaN}), floats({2}), integers({7}, UInt8)}) ==
        "7 9 255 0 7");
}

TEST_CASE("activations do not overflow far from zero") {
  const Tensor x = floats({-1000, 1000});
  CHECK(run(Op::Softplus, {x}) == "0 1000");
  CHECK(run(Op::Sigmoid, {x}) == "0 1");
  CHECK(run(Op::Gelu, {x}, {text("form", "tanh")}) == "0 1000");
  CHECK(run(Op::Softmax, {floats({1000, -kInfinity, 1000})}, {attribute::integer("axis", 0)}) ==
        "0.5 0 0.5");
}

TEST_CASE("operands broadcast along any axes, and scalars have rank 0") {
  CHECK(run(Op::Sub, {floats({10, 20}, {{2, 1}}), floats({1, 2, 3}, {{1, 3}})}) ==
        "9 8 7 19 18 17");
  CHECK(run(Op::Mul, {floats({3}, Extents{}), floats({4}, Extents{})}) == "12");
  CHECK(run(Op::Where, {integers({1, 0}, Bool), integers({INT64_MAX}), integers({5, 6})}) ==
        "9223372036854775807 6");
}

TEST_CASE("seeded random numbers repeat, and have their distribution's moments") {
  const auto draw = [](const char* distribution, DType dtype, int64_t seed) {
    return run_all(Op::Random, {},
                   {attribute::integers("shape", {20000}), attribute::dtype("to", dtype),
                    text("distribution", distribution), attribute::integer("seed", seed)})[0];
  };
  const auto moment = [](const Tensor& x, int power) {
    double sum = 0;
    for (int64_t i = 0; i < x.count(); ++i) {
      sum += std::pow(x.as_double(i), power);
    }
    return sum / static_cast<double>(x.count());
  };
  CHECK(text_of(draw("uniform", Float32, 1)) == text_of(draw("uniform", Float32, 1)));
  CHECK(text_of(draw("uniform", Float32, -1)) != text_of(draw("uniform", Float32, -1)));
  CHECK(std::abs(moment(draw("uniform", Float32, 2), 1) - 0.5) < 0.01);
  CHECK(std::abs(moment(draw("normal", Float32, 2), 1)) < 0.03);
  CHECK(std::abs(moment(draw("normal", Float32, 2), 2) - 1) < 0.05);
  // Only a number that was rounded up to 1 would survive so high a power.
  CHECK(moment(draw("uniform", BFloat16, 2), 1'000'000) == 0);
}

}  // namespace
}  // namespace tenon::conform

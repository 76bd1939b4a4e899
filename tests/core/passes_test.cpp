#include <doctest/doctest.h>

#include "passes/simplify.hpp"
#include "tests/core/formula.hpp"

namespace tenon::core::test {
namespace {

TEST_CASE("GELU is recognised in any order of its operands") {
  const Names gelu{"Gelu"};
  CHECK(simplified([](Term x) { return x * ((x / 1.4142135)(Op::Erf) + 1) * 0.5; }) == gelu);
  CHECK(simplified([](Term x) { return (x.number(1) + (x * 0.70710678)(Op::Erf)) * (x * 0.5); }) ==
        gelu);
  CHECK(simplified([](Term x) { return ((x * 0.70710678)(Op::Erf) * 0.5 + 0.5) * x; }) == gelu);
  CHECK(simplified([](Term x) {
          return x * 0.5 * (((x + x.power(3) * 0.044715) * 0.7978845608)(Op::Tanh) + 1);
        }) == gelu);
  CHECK(simplified([](Term x) {
          return x * 0.5 * ((x * 0.797885 * (x * 0.044715 * x + 1))(Op::Tanh) + 1);
        }) == gelu);
}

TEST_CASE("GELU is recognised through the complementary error function") {
  CHECK(simplified([](Term x) {
          return x * 0.5 * (x.number(1) - (x(Op::Neg) * 0.70710678)(Op::Erf));
        }) == Names{"Gelu"});
}

TEST_CASE("TensorFlow's LayerNorm, which scales x and its mean apart, is recognised") {
  const auto spelt = [](int64_t axis_of_shift) {
    return simplified([&](Term x) {
      const Term centered = x - x.mean();
      const Term inverse =
          x.number(1) / ((centered * centered).mean() + 1e-3)(Op::Sqrt)*x.weights({8});
      return x * inverse + (x.weights({8}) - x.mean(axis_of_shift) * inverse);
    });
  };
  CHECK(spelt(3) == Names{"LayerNorm"});
  CHECK_FALSE(has(spelt(2), "LayerNorm"));
}

TEST_CASE("Keras's corrected variance makes a LayerNorm only of a centered value") {
  const auto normalized = [](Term x) {
    const Term variance = ((x * x).mean() - x.mean() * x.mean()).with(Op::Max, x.number(0));
    return x * (x.number(1) / (variance + 1e-3)(Op::Sqrt)*x.weights({8})) + x.weights({8});
  };
  CHECK(simplified([&](Term x) { return normalized(x - x.mean()); }) == Names{"LayerNorm"});
  CHECK_FALSE(has(simplified(normalized), "RmsNorm"));
}

TEST_CASE("a step names the model's nodes that it replaces") {
  Net net;
  const Term x{net, net.in({4})};
  Runner runner(
      net.done({((x(Op::Abs) / 1.4142135)(Op::Erf) + 1).with(Op::Mul, x(Op::Abs) * 0.5).value}));
  runner.run({random_floats({4}, 1)});
  REQUIRE(runner.steps() == Names{"reference:Abs", "reference:Gelu"});
  CHECK(runner.trace.steps[1].replaces == Names{"Div1", "Erf2", "Add3", "Mul5"});
}

TEST_CASE("SiLU and the hard activations are recognised, also of a product") {
  const Attributes ramp{attribute::real("alpha", 1.0F / 6), attribute::real("beta", 0.5F)};
  CHECK(simplified([](Term x) { return x(Op::Sigmoid) * x; }) == Names{"Silu"});
  CHECK(simplified([](Term x) { return (x * 3)(Op::Sigmoid) * (x * 3); }) == Names{"Mul", "Silu"});
  CHECK(simplified([](Term x) { return x * (x + 3).clip(6) / 6; }) == Names{"HardSwish"});
  CHECK(simplified([](Term x) { return (x + 3).clip(6) / 6 * x; }) == Names{"HardSwish"});
  CHECK(simplified([&](Term x) { return x * x(Op::HardSigmoid, ramp); }) == Names{"HardSwish"});
  CHECK(simplified([](Term x) { return (x + 3).clip(6) / 6; }) == Names{"HardSigmoid"});
}

TEST_CASE("what only resembles an activation stays") {
  const Attributes ramp{attribute::real("alpha", 0.2F), attribute::real("beta", 0.5F)};
  CHECK_FALSE(has(simplified([](Term x) { return x * ((x / 1.414)(Op::Erf) + 1) * 0.5; }), "Gelu"));
  CHECK_FALSE(has(simplified([](Term x) { return (x * 1.702)(Op::Sigmoid)*x; }), "Silu"));
  CHECK_FALSE(has(simplified([](Term x) { return x(Op::Sigmoid) * x(Op::Abs); }), "Silu"));
  CHECK_FALSE(has(simplified([&](Term x) { return x * x(Op::HardSigmoid, ramp); }), "HardSwish"));
}

TEST_CASE("normalisations are recognised with their scale and bias") {
  CHECK(simplified([](Term x) {
          const Term centered = x - x.mean();
          const Term deviation = (centered.power(2).mean() + 1e-5)(Op::Sqrt);
          return centered / deviation * x.weights({8}) + x.weights({8});
        }) == Names{"LayerNorm"});
  CHECK(simplified([](Term x) {
          return x.weights({8}) * (x.number(1) / ((x * x).mean() + 1e-6)(Op::Sqrt)*x);
        }) == Names{"RmsNorm"});
  CHECK(simplified([](Term x) { return x * ((x * x).mean() + 1e-6).power(-0.5) + 1; }) ==
        Names{"RmsNorm", "Add"});
  CHECK_FALSE(
      has(simplified([](Term x) { return x / ((x * x).mean(1) + 1)(Op::Sqrt); }), "RmsNorm"));
  CHECK_FALSE(has(simplified([](Term x) {
                    const Term centered = x - x.mean(2);
                    return centered / ((centered * centered).mean() + 1)(Op::Sqrt);
                  }),
                  "LayerNorm"));
}

TEST_CASE("scales and shifts along the channels fold into a convolution") {
  const Extents channels{6, 1, 1};
  CHECK(simplified([&](Term x) { return x.conv() * x.weights(channels) + x.weights(channels); }) ==
        Names{"Conv"});
  CHECK(simplified([&](Term x) { return (x.weights(channels) - x.conv()) / 3; }) == Names{"Conv"});
  CHECK(simplified([&](Term x) {
          const Attributes attributes{
              attribute::integers("strides", {2, 1}), attribute::integers("dilations", {1, 1}),
              attribute::integers("pads", Dims(4, 0)), attribute::integer("groups", 2),
              attribute::flag("channels_last", false)};
          const ValueId weights = x.weights({4, 3, 2, 2}).value;
          const Term y{x.net, x.net.op(Op::ConvTranspose, {x.value, weights}, attributes)};
          return y * x.weights(channels) + x.weights(channels);
        }) == Names{"ConvTranspose"});
}

TEST_CASE("a scale along another axis, or of a shared result, does not fold") {
  CHECK(simplified([](Term x) { return x.conv() * x.weights({8}); }) == Names{"Conv", "Mul"});
  CHECK(simplified([](Term x) {
          const Term y = x.conv();
          return y * x.weights({6, 1, 1}) + y;
        }) == Names{"Conv", "Mul", "Add"});
}

TEST_CASE("zero padding moves into a convolution, and other padding stays") {
  const auto padded = [](const Dims& pads, const char* mode) {
    return simplified([&](Term x) {
      return x(Op::Pad, {attribute::integers("pads", pads), attribute::text("mode", mode)}).conv();
    });
  };
  CHECK(padded({0, 0, 1, 0, 0, 0, 2, 3}, "constant") == Names{"Conv"});
  CHECK(padded({0, 0, 1, 0, 0, 0, 2, 3}, "reflect") == Names{"Pad", "Conv"});
  CHECK(padded({0, 1, 1, 0, 0, 0, 2, 3}, "constant") == Names{"Pad", "Conv"});
  CHECK(simplified([](Term x) {
          const Term y = x(Op::Pad, {attribute::integers("pads", {0, 1, 0, 0, 0, 2, 3, 0}),
                                     attribute::text("mode", "constant")});
          return y(Op::Transpose, {attribute::integers("permutation", {0, 3, 1, 2})}).conv();
        }) == Names{"Transpose", "Conv"});
}

TEST_CASE("a transposed operand becomes a flag of its MatMul") {
  CHECK(simplified([](Term x) {
          const ValueId turned = x.net.transpose(x.value, Extents{0, 1, 3, 2});
          const Attributes flags{attribute::flag("transpose_a", false),
                                 attribute::flag("transpose_b", false)};
          return Term{x.net, x.net.op(Op::MatMul, {x.value, turned}, flags)};
        }) == Names{"MatMul"});
}

TEST_CASE("equal nodes merge, and those with other constants or attributes do not") {
  CHECK(simplified([](Term x) { return (x + 2) * (x + 2); }) == Names{"Add", "Mul"});
  CHECK(simplified([](Term x) { return (x + 2) * (x + 3); }) == Names{"Add", "Add", "Mul"});
  CHECK(simplified([](Term x) { return x.clip(1) * x.clip(2); }) == Names{"Clip", "Clip", "Mul"});
}

TEST_CASE("constants fold, but never into something much larger") {
  Net net;
  const ValueId folded = net.op(Op::Exp, {net.weights({1000, 1000})});
  const ValueId outer = net.op(Op::Mul, {net.weights({1000, 1}), net.weights({1, 1000})});
  CHECK(operators_of(simplify(net.done({folded, outer}), evaluator(), {})) == Names{"Mul"});
}

}  // namespace
}  // namespace tenon::core::test

#include <doctest/doctest.h>

#include "graph/name_table.hpp"
#include "graph/signature.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

TEST_CASE("a table of names keeps each first entry, in its place, as it grows") {
  NameTable<int, std::pmr::string> table;
  const int* empty = &(table[""] = -1);
  for (int i = 0; i < 5000; ++i) {
    REQUIRE_FALSE(table.contains(std::to_string(i)));
    REQUIRE(table.insert(std::to_string(i), i));
    REQUIRE_FALSE(table.insert(std::to_string(i / 2), -2));
  }
  for (int i = 0; i < 5000; ++i) {
    REQUIRE(*table.find(std::to_string(i)) == i);
  }
  CHECK(table.find("") == empty);
  CHECK(*empty == -1);
}

TEST_CASE("every declaration parses, and gives each operand a type") {
  for (const OperatorDeclaration& declaration : kOperators) {
    const Signature& signature = signature_of(declaration.op);
    CAPTURE(std::string(declaration.name));
    for (const auto& operands : {signature.inputs, signature.outputs}) {
      for (const Signature::Operand& operand : operands) {
        CHECK_FALSE(operand.dtypes.empty());
      }
    }
  }
}

TEST_CASE("shape arithmetic leaves no node behind") {
  Net net;
  const ValueId x = net.in({-1, -1, 6});
  const ValueId shape = net.sizes(net.shape(x), {3});
  const auto pick = [&](int64_t index) {
    return net.op(Op::Gather, {shape, net.constant(integers({1}, {index}))},
                  {attribute::integer("axis", 0)});
  };
  const ValueId rows = net.op(Op::Mul, {pick(0), pick(-2)});
  const ValueId half = net.op(Op::Div, {pick(2), net.constant(integers({1}, {2}))});
  const ValueId target = net.op(Op::Concat, {rows, half, net.constant(integers({1}, {2}))},
                                {attribute::integer("axis", 0)});
  Graph graph = net.done({net.reshape(x, net.integers(target))});
  CHECK(operators_of(graph) == Names{"Reshape"});

  Runner runner(std::move(graph));
  runner.run({random_floats({2, 5, 6}, 1)});
  CHECK(runner.extents(0) == Extents{10, 3, 2});
  runner.run({random_floats({0, 5, 6}, 1)});
  CHECK(runner.extents(0) == Extents{0, 3, 2});
}

TEST_CASE("integer division of sizes rounds toward zero, as that of tensors does") {
  Net net;
  const ValueId length = net.sizes(net.shape(net.in({-1})), {1});
  const ValueId negative = net.op(Op::Sub, {net.constant(integers({1}, {3})), length});
  const ValueId two = net.constant(integers({1}, {2}));
  Runner runner(
      net.done({net.op(Op::Div, {negative, two}),
                net.op(Op::Mod, {negative, two}, {attribute::text("sign", "divisor")}),
                net.op(Op::Mod, {negative, two}, {attribute::text("sign", "dividend")})}));
  CHECK(runner.run({random_floats({10}, 1)}) == Floats{-3});
  CHECK(runner.output(1) == Floats{1});
  CHECK(runner.output(2) == Floats{-1});
}

TEST_CASE("nodes that change nothing vanish") {
  Net net;
  const ValueId x = net.in({2, 3, 4});
  CHECK(net.transpose(net.transpose(x, Extents{1, 2, 0}), Extents{2, 0, 1}) == x);
  CHECK(net.reshape(net.reshape(x, {24}), {2, 3, 4}) == x);
  CHECK(net.cast(x, DType::Float32) == x);
}

TEST_CASE("a wrong node is refused with its cause") {
  Net net;
  const ValueId x = net.in({2, 3});
  const auto refusal = [&](Op op, const std::vector<ValueId>& inputs,
                           const Attributes& attributes = {}) {
    return failure_of([&] { net.op(op, inputs, attributes); });
  };
  CHECK(refusal(Op::Add, {x, net.in({4})}) == "cannot broadcast 2x3 with 1x4");
  CHECK(mentions(refusal(Op::Add, {x, net.in({3}, DType::Int64)}), "another operand is float32"));
  CHECK(mentions(refusal(Op::Exp, {net.in({3}, DType::Int64)}), "\"x\" is int64"));
  CHECK(mentions(refusal(Op::Softmax, {x}), "lacks the attribute \"axis\""));
  CHECK(mentions(refusal(Op::Softmax, {x}, {attribute::integer("axis", 2)}), "no axis 2"));
  CHECK(mentions(refusal(Op::Relu, {x}, {attribute::integer("axis", 0)}), "takes only"));
  CHECK(mentions(refusal(Op::Gelu, {x}, {attribute::text("form", "quick")}), "not quick"));
  CHECK(mentions(refusal(Op::Reshape, {x}, {attribute::integers("shape", {7})}), "2x3 to 7"));
  CHECK(mentions(
      refusal(Op::Expand, {net.in({1, 1})}, {attribute::integers("shape", {kMaxElements, 2})}),
      "too large"));
}

TEST_CASE("a fault among constants is left to the run") {
  Net net;
  const ValueId zero = net.constant(integers({1}, {0}));
  Runner runner(net.done({net.op(Op::Div, {net.constant(integers({1}, {1})), zero})}));
  CHECK(mentions(failure_of([&] { runner.run({}); }), "Div0"));
}

}  // namespace
}  // namespace tenon::core::test

// Finds each operator's shape rule, and holds those for arithmetic.
#include "graph/shape_rules.hpp"

#include <algorithm>
#include <utility>

#include "graph/rule_context.hpp"

namespace tenon::core {
namespace rules {
namespace {

/// Checks an axis that may depend on data.
void check_axis(const Dim& axis, size_t rank) {
  if (exceeds(0, axis) || exceeds(axis, static_cast<int64_t>(rank) - 1)) {
    throw invalid("there is no axis {} in a tensor with {} axes", axis.to_string(), rank);
  }
}

Shapes same(const Context& context) {
  return {context.shape(0)};
}

Shapes bit_cast(const Context& context) {
  const DType from = context.inputs[0]->dtype;
  const auto to = static_cast<DType>(context.node.integer("to").constant());
  if (size_of(from) != size_of(to)) {
    throw invalid("{} and {} differ in width", name_of(from), name_of(to));
  }
  return same(context);
}

Shapes broadcast(const Context& context) {
  Shape shape = context.shape(0);
  for (size_t i = 1; i < context.inputs.size(); ++i) {
    const Shape& other = context.shape(i);
    shape = broadcast_axes(shape, other, std::max(shape.size(), other.size()));
  }
  return {std::move(shape)};
}

Shapes iota(const Context& context) {
  return {{context.node.integer("count")}};
}

Shapes random(const Context& context) {
  return {context.node.integers("shape")};
}

Shapes sizes(const Context& context) {
  const Shape& shape = context.node.integers("shape");
  context.list("values", static_cast<size_t>(element_count(to_extents(shape))));
  return {shape};
}

Shapes reduce(const Context& context) {
  Shape shape = context.shape(0);
  const Dims& axes = context.node.integers("axes");
  for (const Dim& axis : axes) {
    check_axis(axis, shape.size());
    if (std::ranges::count(axes, axis) > 1) {
      throw invalid("axis {} is listed twice", axis.to_string());
    }
    for (size_t i = 0; i < shape.size(); ++i) {
      shape[i] = select(equal(axis, static_cast<int64_t>(i)), 1, shape[i]);
    }
  }
  return {std::move(shape)};
}

Shapes arg_reduce(const Context& context) {
  Shape shape = context.shape(0);
  Dim& extent = shape[context.axis(shape.size())];
  if (std::exchange(extent, 1) == 0 && is_constant(shape) && product(shape) != 0) {
    throw invalid("an empty axis has no extreme element");
  }
  return {std::move(shape)};
}

Shapes along_axis(const Context& context) {
  check_axis(context.node.integer("axis"), context.shape(0).size());
  return same(context);
}

Shapes top_k(const Context& context) {
  Shape shape = context.shape(0);
  Dim& extent = shape[context.axis(shape.size())];
  const Dim& k = context.node.integer("k");
  if (exceeds(k, extent)) {
    throw invalid("cannot take {} of {} elements", k.to_string(), extent.to_string());
  }
  extent = k;
  return {shape, shape};
}

Shapes normalize(const Context& context) {
  const Shape& shape = context.shape(0, 1);
  context.expect(1, {shape.back()});
  context.expect(2, {shape.back()});
  return {shape};
}

Shapes mat_mul(const Context& context) {
  const Shape& a = context.shape(0, 2);
  const Shape& b = context.shape(1, a.size(), a.size());
  const size_t batch = a.size() - 2;
  const size_t a_inner = context.node.flag("transpose_a") ? 0 : 1;
  const size_t b_inner = context.node.flag("transpose_b") ? 1 : 0;
  if (differs(a[batch + a_inner], b[batch + b_inner])) {
    throw invalid("cannot multiply {} by {}: the inner extents differ", to_string(a), to_string(b));
  }
  Shape shape = broadcast_axes(a, b, batch);
  shape.push_back(a[batch + 1 - a_inner]);
  shape.push_back(b[batch + 1 - b_inner]);
  context.expect_product_extras(shape.back());
  return {std::move(shape)};
}

Shapes attention(const Context& context) {
  const Shape& query = context.shape(0, 2);
  const size_t rank = query.size();
  const Shape& key = context.shape(1, rank, rank);
  const Shape& value = context.shape(2, rank, rank);
  if (differs(query.back(), key.back()) || differs(key[rank - 2], value[rank - 2])) {
    throw invalid("the query {}, key {} and value {} do not fit together", to_string(query),
                  to_string(key), to_string(value));
  }
  Shape shape = query;
  constexpr size_t kMask = 3;
  constexpr size_t kKeep = 4;
  constexpr size_t kFill = 5;
  const auto misfits = [](const Dim& a, const Dim& b) { return differs(a, 1) && differs(a, b); };
  for (size_t i = 1; i <= kKeep; ++i) {
    if (!context.has(i)) {
      continue;
    }
    const Shape& operand = context.shape(i, rank, rank);
    std::ranges::copy(broadcast_axes(shape, operand, rank - 2), shape.begin());
    if (i >= kMask &&
        (misfits(operand[rank - 2], query[rank - 2]) || misfits(operand.back(), key[rank - 2]))) {
      throw invalid("the mask {} does not fit {} queries and {} keys", to_string(operand),
                    query[rank - 2].to_string(), key[rank - 2].to_string());
    }
  }
  if (context.has(kKeep) != context.has(kFill)) {
    throw invalid("keep and fill must be given together");
  }
  if (context.has(kFill)) {
    context.expect(kFill, {});
  }
  shape.back() = value.back();
  return {std::move(shape)};
}

Shapes det(const Context& context) {
  const Shape& shape = context.shape(0, 2);
  if (differs(shape.back(), shape[shape.size() - 2])) {
    throw invalid("the matrices of {} are not square", to_string(shape));
  }
  return {Shape(shape.begin(), shape.end() - 2)};
}

Shapes dft(const Context& context) {
  Shape shape = context.shape(0, 2);
  shape.back() = 2;
  context.expect(0, shape);
  return {std::move(shape)};
}

Shapes non_zero(const Context& context) {
  const Shape& shape = context.shape(0);
  return {{static_cast<int64_t>(shape.size()), product(shape)}, {}};
}

Shapes unique(const Context& context) {
  const Shape rows{context.shape(0, 2, 2)[0]};
  return {rows, rows, rows, {}};
}

Shapes recurrent(const Context& context) {
  const Op op = context.node.op;
  const int64_t gates = op == Op::Lstm ? 4 : (op == Op::Gru ? 3 : 1);
  const size_t activations = op == Op::Lstm ? 3 : (op == Op::Gru ? 2 : 1);
  context.list("alphas", activations);
  context.list("betas", activations);

  const Shape& x = context.shape(0, 3, 3);
  const Dim units = context.shape(2, 2, 2)[1];
  const Shape state{x[1], units};
  context.expect(1, {units * gates, x[2]});
  context.expect(2, {units * gates, units});
  context.expect(3, {units * gates * 2});
  context.expect(4, {x[1]});
  context.expect(5, state);
  context.expect(6, state);
  context.expect(7, {units * 3});
  Shapes shapes{{x[0], x[1], units}, state};
  if (op == Op::Lstm) {
    shapes.push_back(state);
  }
  return shapes;
}

Shapes control(const Context& context) {
  throw Error(TENON_FAILED, context.node.label() + " takes its shapes from its bodies");
}

Shapes apply(const Context& context) {
  switch (context.node.op) {
    // NOLINTBEGIN(bugprone-branch-clone): operators share rules.
#define TENON_OPERATOR(code, constant, name, rule, ...) \
  case Op::name:                                        \
    return rule(context);
#include <tenon/operators.def>
#undef TENON_OPERATOR
    // NOLINTEND(bugprone-branch-clone)
  }
  throw unsupported("unknown operator");
}

}  // namespace
}  // namespace rules

std::vector<Shape> infer_shapes(const Node& node, InputTypes inputs) {
  std::vector<Shape> shapes = rules::apply({node, inputs});
  std::ranges::for_each(shapes, check_shape);
  return shapes;
}

}  // namespace tenon::core

#pragma once

#include <algorithm>
#include <functional>

#include <doctest/doctest.h>

#include "passes/simplify.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {

/// Lets a test write arithmetic as an exporter would.
struct Term {
  Net& net;
  ValueId value;

  Term operator()(Op op, const Attributes& attributes = {}) const {
    return {net, net.op(op, {value}, attributes)};
  }
  Term with(Op op, const Term& other) const { return {net, net.op(op, {value, other.value})}; }
  Term number(double x) const { return {net, net.number(x)}; }
  Term weights(const Extents& extents) const { return {net, net.weights(extents)}; }
  Term mean(int64_t axis = 3) const { return {net, net.mean(value, {axis})}; }
  Term conv() const { return {net, net.conv(value, 6, 3)}; }
  Term power(double exponent) const { return with(Op::Pow, number(exponent)); }
  Term clip(float top) const {
    return (*this)(Op::Clip, {attribute::real("min", 0), attribute::real("max", top)});
  }

  Term reshape(const Shape& shape) const { return {net, net.reshape(value, shape)}; }
  Term permute(const Dims& order) const {
    return (*this)(Op::Transpose, {attribute::integers("permutation", order)});
  }
  Term softmax(int64_t axis = 3) const {
    return (*this)(Op::Softmax, {attribute::integer("axis", axis)});
  }
  Term choose(const Term& a, const Term& b) const {
    return {net, net.op(Op::Where, {value, a.value, b.value})};
  }
  Term times(const Term& other) const {
    return {net,
            net.op(Op::MatMul, {value, net.with_rank(other.value, net.rank(value))},
                   {attribute::flag("transpose_a", false), attribute::flag("transpose_b", false)})};
  }

  Term operator+(const Term& other) const { return with(Op::Add, other); }
  Term operator-(const Term& other) const { return with(Op::Sub, other); }
  Term operator*(const Term& other) const { return with(Op::Mul, other); }
  Term operator/(const Term& other) const { return with(Op::Div, other); }
  Term operator+(double x) const { return *this + number(x); }
  Term operator*(double x) const { return *this * number(x); }
  Term operator/(double x) const { return *this / number(x); }
};

/// The operators left of `formula` on a 2x4x5x8 input, after checking that its result is kept.
inline Names simplified(const std::function<Term(Term)>& formula) {
  Net net;
  const Graph graph = net.done({formula({net, net.in({2, 4, 5, 8})}).value});
  const std::vector inputs{random_floats({2, 4, 5, 8}, 1, 4)};
  Runner plain(graph, make_options({{"backend", "reference"}, {"disable", "all"}}));
  CHECK(relative_error(Runner(graph).run(inputs), plain.run(inputs)) < 2e-6);
  return operators_of(simplify(graph, evaluator(), {}));
}

inline bool has(const Names& names, const char* name) {
  return std::ranges::count(names, name) != 0;
}

}  // namespace tenon::core::test

#include <cfloat>
#include <cmath>

#include "tests/core/formula.hpp"

namespace tenon::core::test {
namespace {

Term scores_of(Term x) {
  return x.times(x(Op::Tanh).permute({0, 1, 3, 2}));
}

Names attend(const std::function<Term(Term)>& scores) {
  return simplified([&](Term x) { return scores(x).softmax().times(x); });
}

/// True for some of the five keys of each query, and for none of the last query's.
Term keeps(Term x) {
  Extents flags(25);
  for (size_t i = 0; i < 20; ++i) {
    flags[i] = i % 5 <= i / 5 ? 1 : 0;
  }
  return {x.net, x.net.constant(integers({1, 1, 5, 5}, flags, DType::Bool))};
}

TEST_CASE("attention is recognised wherever its scale and mask are written") {
  const Names attention{"Tanh", "Attention"};
  const Extents mask{2, 1, 1, 5};
  CHECK(attend(scores_of) == attention);
  CHECK(attend([&](Term x) { return scores_of(x) / 2.8 + x.weights(mask); }) == attention);
  CHECK(attend([&](Term x) { return x.weights(mask) + x.number(0.3) * scores_of(x); }) ==
        attention);
  CHECK(attend([&](Term x) { return (scores_of(x) - x.weights(mask)) * 0.3 + 1e-9; }) == attention);
  CHECK(attend([](Term x) { return (x * 0.6).times(x(Op::Tanh).permute({0, 1, 3, 2}) * 0.6); }) ==
        attention);
  CHECK(attend([](Term x) {
          const Term key = x(Op::Tanh).reshape({8, 5, 8}).permute({0, 2, 1}).reshape({2, 4, 8, 5});
          return x.times(key * 0.5);
        }) == attention);
}

TEST_CASE("a mask that chooses a constant is part of attention, whatever the constant") {
  const Names attention{"Tanh", "Attention"};
  for (const double fill : {-3.0, -1e4, -1e9, double{-FLT_MAX}}) {
    INFO(fill);
    CHECK(attend([&](Term x) { return keeps(x).choose(scores_of(x) / 3, x.number(fill)); }) ==
          attention);
    CHECK(attend([&](Term x) { return keeps(x).choose(x.number(fill), scores_of(x)) * 0.3; }) ==
          attention);
    CHECK(attend([&](Term x) {
            const Term biased = scores_of(x) + x.weights({4, 5, 5});
            return keeps(x).choose(biased, x.number(fill)) + x.weights({2, 1, 1, 5});
          }) == attention);
  }
}

TEST_CASE("a key that is not chosen does no harm even if it is NaN") {
  CHECK(simplified([](Term x) {
          const Term spoilt{x.net, x.net.constant(Tensor::from_doubles(
                                       DType::Float32, {5}, std::vector<double>{1, 1, 1, 1, NAN}))};
          const Term scores = x.times(x.permute({0, 1, 3, 2}) * spoilt);
          return keeps(x).choose(scores, x.number(-FLT_MAX)).softmax().times(x);
        }).back() == "Attention");
}

TEST_CASE("attention is recognised with Paddle's zero bias, and with flattened heads") {
  CHECK(simplified([](Term x) {
          return (x * 0.3 + 0).times(x(Op::Tanh).permute({0, 1, 3, 2})).softmax().times(x);
        }) == Names{"Tanh", "Attention"});
  CHECK(simplified([](Term x) {
          const Term flat = x.reshape({8, 5, 8});
          const Term scores = flat.times(flat.permute({0, 2, 1})).reshape({2, 4, 5, 5}) * 0.3;
          return (scores + x.weights({2, 1, 1, 5})).softmax().reshape({8, 5, 5}).times(flat);
        }) == Names{"Attention", "Reshape"});
}

TEST_CASE("the guard that zeroes a wholly masked row is part of attention") {
  CHECK(simplified([](Term x) {
          const Term weights =
              (scores_of(x) + keeps(x).choose(x.number(0), x.number(-INFINITY))).softmax();
          return weights.with(Op::Equal, weights)(Op::Not).choose(x.number(0), weights).times(x);
        }) == Names{"Tanh", "Attention"});
}

TEST_CASE("what only resembles attention, or shares its weights, stays") {
  const auto stays = [](const std::function<Term(Term)>& formula) {
    return !has(simplified(formula), "Attention");
  };
  CHECK(stays([](Term x) { return scores_of(x).softmax(2).times(x); }));
  CHECK(stays([](Term x) { return scores_of(x)(Op::Tanh).softmax().times(x); }));
  CHECK(stays(
      [](Term x) { return keeps(x).choose(scores_of(x), x.weights({5, 5})).softmax().times(x); }));
  CHECK(stays([](Term x) {
    const Term weights = scores_of(x).softmax();
    return weights.times(x) + weights.mean();
  }));
  CHECK(stays([](Term x) {
    const Term one_query = x.mean(2).times(x.permute({0, 1, 3, 2}));
    return (one_query + x.weights({5, 5})).softmax().times(x);
  }));
}

TEST_CASE("the projections of one input to query, key and value become one MatMul") {
  const auto products = [](bool shares_value) {
    const Names names = simplified([&](Term x) {
      const Term tokens = x.reshape({2, 20, 8}) * 0.2;
      const auto heads = [](Term y) { return y.reshape({2, 20, 2, 3}).permute({0, 2, 1, 3}); };
      const Term query = heads(tokens.times(x.weights({8, 6})) + x.weights({6}));
      const Term key = heads(tokens.times(x.weights({8, 6})));
      const Term value = heads(x.weights({6}) + tokens.times(x.weights({8, 6})));
      const Term result = query.times(key.permute({0, 1, 3, 2})).softmax().times(value);
      return shares_value ? result + value : result;
    });
    return std::ranges::count(names, "MatMul");
  };
  CHECK(products(false) == 1);
  CHECK(products(true) == 2);
}

TEST_CASE("a flattened product gets its shape back, so that its activation follows it directly") {
  CHECK(simplified([](Term x) {
          const Term flat = x.reshape({40, 8}).times(x.weights({8, 3})) + x.weights({3});
          return flat.reshape({2, 4, 5, 3})(Op::Relu);
        }) == Names{"MatMul", "Add", "Relu"});
}

}  // namespace
}  // namespace tenon::core::test

#include <array>
#include <cmath>
#include <numbers>

#include "patterns.hpp"
#include "proposal.hpp"

namespace tenon::conform {
namespace {

/// Writes arithmetic as an exporter might, with commutative operands in either order.
class Formula {
 public:
  Formula(Draft& draft, size_t least_rank) : draft_(draft), random_(draft.random()) {
    const DType dtype = random_.chance(0.85) ? DType::Float32 : random_.pick(main_dtypes(Op::Exp));
    const Shape shape = draw_shape(random_, least_rank + random_.below(3));
    x = draft.input(dtype, shape, {}, random_.permutation(shape.size() - 1));
  }

  ValueId operator()(Op op, ValueId a) { return perhaps_exposed(draft_, draft_.add(op, {a})); }

  ValueId operator()(Op op, ValueId a, ValueId b) {
    const bool swaps = (op == Op::Add || op == Op::Mul) && random_.chance(0.5);
    return perhaps_exposed(draft_, draft_.add(op, {swaps ? b : a, swaps ? a : b}));
  }

  /// At times a little off, so that the formula is another function.
  ValueId number(double value) { return exactly(random_.chance(0.04) ? value * 1.02 : value); }
  ValueId exactly(double value) { return draft_.scalar(value, draft_.dtype(x), rank()); }

  ValueId reduce(Op op, ValueId a, size_t axis) {
    const Attributes axes{attribute::integers("axes", {static_cast<int64_t>(axis)})};
    return perhaps_exposed(draft_, draft_.add(op, {a}, axes));
  }

  ValueId square(ValueId a) {
    return random_.chance(0.5) ? (*this)(Op::Mul, a, a) : (*this)(Op::Pow, a, exactly(2));
  }

  ValueId vector_along(size_t axis) {
    Shape shape(rank(), 1);
    shape[axis] = draft_.shape(x)[axis];
    return draft_.operand(draft_.dtype(x), shape, {}, 0.9);
  }

  size_t rank() const { return draft_.shape(x).size(); }
  size_t usually_last_axis() { return random_.chance(0.85) ? rank() - 1 : random_.below(rank()); }

  ValueId x;

 private:
  Draft& draft_;
  Random& random_;
};

void normalization(Draft& draft) {
  Random& random = draft.random();
  Formula f(draft, 2);
  const size_t axis = f.usually_last_axis();
  const bool centers = random.chance(0.65);
  const ValueId centered = centers ? f(Op::Sub, f.x, f.reduce(Op::ReduceMean, f.x, axis)) : f.x;
  const ValueId variance = f.reduce(Op::ReduceMean, f.square(centered), axis);
  const ValueId root = f(Op::Sqrt, f(Op::Add, variance, f.exactly(random.pick({1e-5, 1e-2}))));
  ValueId y = random.chance(0.7) ? f(Op::Div, centered, root)
                                 : f(Op::Mul, centered, f(Op::Div, f.number(1), root));
  for (const Op op : {Op::Mul, Op::Add}) {
    if (random.chance(0.8)) {
      y = f(op, y, f.vector_along(f.usually_last_axis()));
    }
  }
}

void gelu(Draft& draft) {
  Random& random = draft.random();
  Formula f(draft, 1);
  ValueId curve = 0;
  if (random.chance(0.6)) {
    curve = f(Op::Erf, random.chance(0.5) ? f(Op::Div, f.x, f.number(std::numbers::sqrt2))
                                          : f(Op::Mul, f.x, f.number(1 / std::numbers::sqrt2)));
  } else {
    const ValueId cube =
        random.chance(0.5) ? f(Op::Pow, f.x, f.exactly(3)) : f(Op::Mul, f.x, f.square(f.x));
    const ValueId inner = f(Op::Add, f.x, f(Op::Mul, cube, f.number(0.044715)));
    curve = f(Op::Tanh, f(Op::Mul, inner, f.number(std::sqrt(2 / std::numbers::pi))));
  }
  const std::array factors{f.x, f(Op::Add, curve, f.number(1)), f.number(0.5)};
  const Extents order = random.permutation(3);
  f(Op::Mul, f(Op::Mul, factors[order[0]], factors[order[1]]), factors[order[2]]);
}

void gated_activation(Draft& draft) {
  Random& random = draft.random();
  Formula f(draft, 1);
  const ValueId gated = random.chance(0.9) ? f.x : f(Op::Neg, f.x);
  if (random.chance(0.4)) {
    f(Op::Mul, gated, f(Op::Sigmoid, f.x));
  } else if (random.chance(0.5)) {
    const Attributes line{attribute::real("alpha", random.chance(0.8) ? 1.0F / 6 : 0.2F),
                          attribute::real("beta", 0.5F)};
    f(Op::Mul, gated, draft.add(Op::HardSigmoid, {f.x}, line));
  } else {
    const Attributes bounds{attribute::real("min", 0),
                            attribute::real("max", random.pick({6, 6, 5}))};
    const ValueId gate = draft.add(Op::Clip, {f(Op::Add, f.x, f.number(3))}, bounds);
    if (random.chance(0.5)) {
      f(Op::Div, f(Op::Mul, gated, gate), f.number(6));
    } else {
      f(Op::Mul, gated, f(Op::Div, gate, f.number(6)));
    }
  }
}

void softmax(Draft& draft) {
  Formula f(draft, 1);
  const size_t axis = f.usually_last_axis();
  const ValueId powers = f(Op::Exp, f(Op::Sub, f.x, f.reduce(Op::ReduceMax, f.x, axis)));
  f(Op::Div, powers, f.reduce(Op::ReduceSum, powers, f.usually_last_axis()));
}

void elementwise_chain(Draft& draft) {
  Formula f(draft, 1);
  add_chain(draft, f.x, draft.random().below(f.rank()), 12);
}

void transposes(Draft& draft) {
  Random& random = draft.random();
  Formula f(draft, 2);
  const Extents forth = random.permutation(f.rank());
  Extents back(forth.size());
  for (size_t i = 0; i < forth.size(); ++i) {
    back[forth[i]] = static_cast<int64_t>(i);
  }
  const auto transpose = [&](ValueId value, const Extents& permutation) {
    return draft.add(Op::Transpose, {value},
                     {attribute::integers("permutation", core::to_shape(permutation))});
  };
  ValueId y = perhaps_exposed(draft, transpose(f.x, forth));
  if (random.chance(0.6)) {
    const Op op = random.pick({Op::Softmax, Op::ReduceSum, Op::ReduceMax, Op::Concat, Op::Slice,
                               Op::Pad, Op::Resize, Op::ArgMax, Op::Cumulate, Op::Add, Op::Expand});
    y = add_node(draft, op, {y});
  }
  if (is_float(draft.dtype(y))) {
    y = add_chain(draft, y, random.below(f.rank()), 2);
  }
  transpose(y, random.chance(0.8) ? back : random.permutation(f.rank()));
}

/// The elements that pass a test, whose number is known only during the run.
void data_dependent_size(Draft& draft) {
  const Shape shape{draw_extent(draft.random(), 70)};
  const ValueId x = draft.input(DType::Float32, shape, {}, {0});
  const ValueId threshold = draft.scalar(draft.random().pick({0.0, 1.0, 9.0}), DType::Float32, 1);
  const ValueId coordinates = draft.add(Op::NonZero, {draft.add(Op::Less, {threshold, x})});
  const Dim count = draft.builder().integers(draft.pool().back()).front();
  const ValueId found =
      draft.add(Op::Slice, {coordinates},
                {attribute::integers("starts", {0, 0}), attribute::integers("steps", {1, 1}),
                 attribute::integers("shape", {1, count})});
  add_chain(draft, draft.add(Op::Gather, {x, found}, {attribute::integer("axis", 0)}), 0, 3);
}

ValueId draw_chain_operand(Draft& draft, ValueId x, size_t channel_axis, const Domain& domain) {
  Random& random = draft.random();
  const Shape whole = draft.shape(x);
  if (domain.kind == Domain::Kind::Ordinary && random.chance(0.35)) {
    for (const int64_t i : random.permutation(draft.pool().size())) {
      const ValueId earlier = draft.pool()[i];
      if (draft.shape(earlier) == whole && draft.dtype(earlier) == draft.dtype(x)) {
        return earlier;
      }
    }
  }
  Shape shape(whole.size(), 1);
  const int style = random.pick({0, 1, 1, 1, 2, 2, 3});
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    if (style == 2 || (style == 1 && axis == channel_axis) || (style == 3 && random.chance(0.5))) {
      shape[axis] = whole[axis];
    }
  }
  return draft.operand(draft.dtype(x), shape, domain, style == 2 ? 0.2 : 0.85);
}

constexpr auto kFormulaPatterns = std::to_array<Pattern>({
    {"normalization", normalization},
    {"gelu", gelu},
    {"gated_activation", gated_activation},
    {"softmax", softmax},
    {"elementwise_chain", elementwise_chain},
    {"transposes", transposes},
    {"data_dependent_size", data_dependent_size},
});

}  // namespace

std::span<const Pattern> formula_patterns() {
  return kFormulaPatterns;
}

ValueId perhaps_exposed(Draft& draft, ValueId value) {
  if (draft.random().chance(0.05)) {
    draft.expose(value);
  }
  return value;
}

ValueId add_chain(Draft& draft, ValueId x, size_t channel_axis, int64_t most) {
  Random& random = draft.random();
  for (int64_t left = random.between(0, most); left > 0; --left) {
    x = perhaps_exposed(draft, x);
    if (random.chance(0.45)) {
      const Op op = random.pick({Op::Relu, Op::Relu, Op::Relu, Op::Clip, Op::Clip, Op::LeakyRelu,
                                 Op::Sigmoid, Op::HardSigmoid, Op::HardSwish, Op::Silu, Op::Gelu,
                                 Op::Tanh, Op::Erf, Op::Neg, Op::Abs, Op::Softplus});
      x = add_node(draft, op, {x});
      continue;
    }
    const Op op = random.pick({Op::Add, Op::Add, Op::Add, Op::Add, Op::Mul, Op::Mul, Op::Mul,
                               Op::Sub, Op::Div, Op::Max, Op::Min, Op::PRelu});
    const Domain domain{op == Op::Div ? Domain::Kind::NonZero : Domain::Kind::Ordinary};
    const ValueId other = draw_chain_operand(draft, x, channel_axis, domain);
    const bool swaps = op != Op::Div && random.chance(0.3);
    x = draft.add(op, {swaps ? other : x, swaps ? x : other});
  }
  return x;
}

}  // namespace tenon::conform

// Arithmetic, comparisons and logic, with broadcasting.
#include <array>
#include <cmath>
#include <utility>

#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// Paddle promotes as it runs: to the higher kind, and then to the wider type, unless only a scalar
/// has that.
DType common_type(Var a, Var b) {
  const auto standing = [](Var x) {
    const int kind = is_float(x.dtype()) ? 2 : x.dtype() == DType::Bool ? 0 : 1;
    return std::array<size_t, 3>{static_cast<size_t>(kind), x.rank() != 0 ? 1U : 0U,
                                 size_of(x.dtype())};
  };
  return standing(a) < standing(b) ? b.dtype() : a.dtype();
}

/// X and Y. `axis` says where the axes of the one with fewer begin among the other's.
Vars operands(Call& call) {
  const DType dtype = common_type(call.input("X"), call.input("Y"));
  Vars pair{call.input("X").cast(dtype), call.input("Y").cast(dtype)};
  const int64_t axis = call.integer("axis", -1);
  const size_t rank = std::max(pair[0].rank(), pair[1].rank());
  Var& lesser = pair[pair[0].rank() < rank ? 0 : 1];
  if (axis == -1 || lesser.rank() == rank || lesser.rank() == 0) {
    return pair;
  }
  Shape shape = lesser.shape();
  shape.insert(shape.begin(), normalize_axis(axis, rank), 1);
  shape.resize(rank, 1);  // Any axes past the end must have extent 1, as Reshape checks.
  lesser = lesser.reshape(shape);
  return pair;
}

template <Op op>
Results binary(Call& call) {
  const Vars pair = operands(call);
  if (pair[0].dtype() == DType::Bool && (op == Op::Add || op == Op::Mul)) {
    return elementwise(op == Op::Add ? Op::Or : Op::And, pair);
  }
  return elementwise(op, pair);
}

template <Op op>
Results swapped(Call& call) {
  const Vars pair = operands(call);
  return elementwise(op, {pair[1], pair[0]});
}

Results not_equal(Call& call) {
  return elementwise(Op::Equal, operands(call)).apply(Op::Not);
}

template <Op op>
Results logical(Call& call) {
  return elementwise(op, {call.input("X").cast(DType::Bool), call.input("Y").cast(DType::Bool)});
}

Results logical_not(Call& call) {
  return call.input().cast(DType::Bool).apply(Op::Not);
}

Results remainder(Call& call) {
  return elementwise(Op::Mod, operands(call), {attribute::text("sign", "divisor")});
}

Results floor_divide(Call& call) {
  const Vars pair = operands(call);
  if (is_float(pair[0].dtype())) {
    return (pair[0] / pair[1]).apply(Op::Floor);
  }
  return (pair[0] - elementwise(Op::Mod, pair, {attribute::text("sign", "divisor")})) / pair[1];
}

Results power(Call& call) {
  const Var x = call.input();
  const Var exponent = call.scalar("factor", {"FactorTensor"}, x.dtype(), 1);
  return elementwise(Op::Pow, {x, exponent});
}

/// The factor and the bias take the type of x, even if that truncates them.
Results scale(Call& call) {
  const Var input = call.input();
  const Var x = input.dtype() == DType::Bool ? input.cast(DType::Int32) : input;
  const Var factor = call.scalar("scale", {"ScaleTensor"}, x.dtype(), 1);
  const Var bias = call.scalar("bias", {}, x.dtype(), 0);
  const auto scaled = [&](Var y) { return is_known_to_be(factor, 1) ? y : y * factor; };
  const auto shifted = [&](Var y) { return is_known_to_be(bias, 0) ? y : y + bias; };
  return (call.flag("bias_after_scale", true) ? shifted(scaled(x)) : scaled(shifted(x)))
      .cast(input.dtype());
}

Results increment(Call& call) {
  return call.input() +
         number_of(call.builder(), call.real("step", call.real("value", 1)), call.input().dtype());
}

Results sum(Call& call) {
  Var total;
  for (const Var term : call.inputs()) {
    total = total ? total + term : term;
  }
  return total ? total : throw invalid("there is nothing to add");
}

Results choose(Call& call) {
  const Vars pair = operands(call);
  return where(call.input("Condition").cast(DType::Bool), pair[0], pair[1]);
}

Results cast(Call& call) {
  call.allow({"in_dtype"});
  return call.input().cast(to_dtype(call.integer("out_dtype")));
}

Results masked_fill(Call& call) {
  const Var x = call.input();
  return where(call.input("Mask"), call.input("Value").cast(x.dtype()), x);
}

Results lerp(Call& call) {
  return call.input("X") + call.input("Weight") * (call.input("Y") - call.input("X"));
}

/// Where one operand is NaN, it gives the other.
template <Op op>
Results skipping_nans(Call& call) {
  const Vars pair = operands(call);
  const Var known = where(is_equal(pair[1], pair[1]), elementwise(op, pair), pair[0]);
  return where(is_equal(pair[0], pair[0]), known, pair[1]);
}

constexpr auto kArithmeticRules = std::to_array<Rule>({
    {"bitwise_and", binary<Op::And>},
    {"bitwise_or", binary<Op::Or>},
    {"bitwise_xor", binary<Op::Xor>},
    {"cast", cast},
    {"elementwise_add", binary<Op::Add>},
    {"elementwise_div", binary<Op::Div>},
    {"elementwise_floordiv", floor_divide},
    {"elementwise_fmax", skipping_nans<Op::Max>},
    {"elementwise_fmin", skipping_nans<Op::Min>},
    {"elementwise_max", binary<Op::Max>},
    {"elementwise_min", binary<Op::Min>},
    {"elementwise_mod", remainder},
    {"elementwise_mul", binary<Op::Mul>},
    {"elementwise_pow", binary<Op::Pow>},
    {"elementwise_sub", binary<Op::Sub>},
    {"equal", binary<Op::Equal>},
    {"greater_equal", swapped<Op::LessOrEqual>},
    {"greater_than", swapped<Op::Less>},
    {"increment", increment},
    {"lerp", lerp},
    {"less_equal", binary<Op::LessOrEqual>},
    {"less_than", binary<Op::Less>},
    {"logical_and", logical<Op::And>},
    {"logical_not", logical_not},
    {"logical_or", logical<Op::Or>},
    {"logical_xor", logical<Op::Xor>},
    {"masked_fill", masked_fill},
    {"not_equal", not_equal},
    {"pow", power},
    {"scale", scale},
    {"sum", sum},
    {"where", choose},
});

}  // namespace

Rules arithmetic_rules() {
  return kArithmeticRules;
}

}  // namespace tenon::core::paddle

// The elementwise nodes that cannot begin a chain, with any broadcasting, and Iota.
#include <algorithm>
#include <array>

#include "epilogue.hpp"
#include "family.hpp"
#include "half_range.hpp"
#include "walk.hpp"

namespace tenon::gpu {
namespace {

/// A function's number in the kernels is its place here, as in functions.cl. Those after the
/// operators are forms of them.
constexpr std::array kOperators{
    Op::Cast,     Op::Sign,  Op::Floor, Op::Ceil, Op::Round,       Op::Add,   Op::Sub,
    Op::Mul,      Op::Div,   Op::Max,   Op::Min,  Op::PRelu,       Op::Where, Op::Pow,
    Op::Mod,      Op::Log,   Op::Erf,   Op::Sin,  Op::Cos,         Op::Tan,   Op::Asin,
    Op::Acos,     Op::Atan,  Op::Sinh,  Op::Cosh, Op::Asinh,       Op::Acosh, Op::Atanh,
    Op::Softplus, Op::Abs,   Op::Neg,   Op::Relu, Op::Not,         Op::And,   Op::Or,
    Op::Xor,      Op::Shift, Op::Equal, Op::Less, Op::LessOrEqual, Op::Iota,  Op::BitCast,
};
constexpr int64_t kSquare = kOperators.size();
constexpr int64_t kModLikeDivisor = kSquare + 1;
constexpr int64_t kShiftRight = kSquare + 2;

constexpr int64_t number_of(Op op) {
  return std::ranges::find(kOperators, op) - kOperators.begin();
}

int64_t function_of(const sdk::Node& node) {
  if (node.op() == Op::Mod && node.text("sign") == "divisor") {
    return kModLikeDivisor;
  }
  if (node.op() == Op::Shift && node.text("direction") == "right") {
    return kShiftRight;
  }
  if (node.op() == Op::Pow) {
    const sdk::Value exponent = node.input(1);
    if (is_float(exponent.dtype()) && exponent.is_constant() && exponent.count() == 1 &&
        real_element(exponent, 0) == 2) {
      return kSquare;
    }
  }
  return number_of(node.op());
}

/// Whether the result is one of float32 arithmetic, which an epilogue can take over unrounded.
bool is_real(const sdk::Node& node) {
  if (node.op() == Op::Cast) {
    return node.output().dtype() == DType::Float32;
  }
  return is_float(node.output().dtype()) && node.op() != Op::BitCast && node.op() != Op::Iota;
}

/// Over the three operands that the kernels take.
Walk walk_of(const sdk::Node& node) {
  std::vector<Strides> strides(3, Strides(node.output().rank()));
  for (size_t i = 0; i < node.input_count(); ++i) {
    strides[i] = strides_of(node.input(i).shape());
  }
  return {node.output().shape(), strides};
}

bool fits_half(Builder& builder, const sdk::Node& node) {
  constexpr std::array kKeepRange{Op::Sign, Op::Floor, Op::Ceil,  Op::Round, Op::Add,     Op::Sub,
                                  Op::Max,  Op::Min,   Op::Where, Op::Erf,   Op::Softplus};
  if (std::ranges::count(kKeepRange, node.op()) == 0) {
    return false;
  }
  bool has_half = false;
  for (size_t i = node.op() == Op::Where ? 1 : 0; i < node.input_count(); ++i) {
    const sdk::Value operand = node.input(i);
    if (builder.read(operand).dtype == DType::Float16) {
      has_half = true;
    } else if (!operand.is_constant() || half_fit(builder.host(), operand) != HalfFit::Modest) {
      return false;
    }
  }
  return has_half;
}

void pass_operands(Dispatch& dispatch, Builder& builder, const sdk::Node& node) {
  for (size_t i = 0; i < 3; ++i) {
    dispatch.read(builder.read_optional(node, i));
  }
}

void lower_reals(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Walk walk = walk_of(node);
  const int64_t function = function_of(node);
  const std::string file =
      function < number_of(Op::Pow) || function == kSquare ? "broadcast" : "transcendental";
  const Epilogue epilogue = Epilogue::after_head(builder, work.nodes, fits_half(builder, node));
  const int64_t total = node.output().count();
  const int64_t run = walk.extents.size() == 1 || walk.extents[0] % 4 == 0 ? 4 : 1;
  Dispatch dispatch = Dispatch::per_item({file, "map_reals"}, divide_up(total, run));
  pass_operands(dispatch, builder, node);
  walk.pass(dispatch.mode(function).integer(total).mode(run));
  epilogue.pass(dispatch);
  builder.add(work.nodes, file + "_" + short_name(epilogue.output().dtype), DType::Float32,
              {dispatch});
}

void lower_exactly(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Slot y = builder.write(node.output());
  // Where's condition says nothing of its arithmetic.
  const DType dtype = node.has_input(0) ? node.input(node.input_count() - 1).dtype() : y.dtype;
  Dispatch dispatch = Dispatch::per_item({"exact", "exact"}, y.count);
  pass_operands(dispatch, builder, node);
  walk_of(node).pass(dispatch.mode(function_of(node)).integer(y.count));
  dispatch.write(y).status();
  const bool divides = node.op() == Op::Div || node.op() == Op::Mod;
  builder.add(work.nodes, "exact_" + short_name(dtype), dtype, {dispatch},
              divides ? "an integer is divided by zero" : "");
}

std::optional<sdk::Answer> supports_elementwise(const sdk::Node& node, const Traits& /*traits*/) {
  if (number_of(node.op()) == std::ssize(kOperators)) {
    return std::nullopt;
  }
  return check_axes(walk_of(node).extents.size());
}

bool extends_elementwise(std::span<const sdk::Node> chain, const sdk::Node& next,
                         const Traits& traits) {
  return is_real(chain.front()) && Epilogue::extends(chain, next, traits);
}

void lower_elementwise(Builder& builder, const Work& work) {
  (is_real(work.head()) ? lower_reals : lower_exactly)(builder, work);
}

}  // namespace

/// Comes after kChains, which takes every Abs, Neg and Relu of floats.
extern const Family kElementwise{supports_elementwise, lower_elementwise, extends_elementwise};

}  // namespace tenon::gpu

#include "graph/size_arithmetic.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/folding.hpp"

namespace tenon::core {
namespace {

struct Operand {
  Extents extents;
  Dims values;
};

using Operands = std::vector<Operand>;

/// Narrower and unsigned types wrap at sizes that really occur.
bool holds_sizes(DType dtype) {
  return dtype == DType::Int64 || dtype == DType::Int32 || dtype == DType::Bool;
}

std::optional<Dim> truncating_quotient(const Dim& a, const Dim& b) {
  if (b == 0) {
    return std::nullopt;
  }
  if (std::optional<Dim> exact = exact_quotient(a, b)) {
    return exact;
  }
  const Dim signs_agree = equal(less(a, 0), less(b, 0));
  return select(signs_agree, floor_div(a, b), ceil_div(a, b));
}

std::optional<Dim> remainder(const Node& node, const Dim& a, const Dim& b) {
  const std::optional<Dim> truncated = truncating_quotient(a, b);
  if (!truncated) {
    return std::nullopt;
  }
  return a - b * (node.text("sign") == "divisor" ? floor_div(a, b) : *truncated);
}

std::optional<Dim> compute_element(const Node& node, DType result, const Dims& x) {
  const bool is_logical = result == DType::Bool;
  switch (node.op) {
    case Op::Cast:
      return is_logical ? 1 - equal(x[0], 0) : x[0];
    case Op::Neg:
      return -x[0];
    case Op::Abs:
      return max(x[0], -x[0]);
    case Op::Relu:
      return max(x[0], 0);
    case Op::Add:
      return x[0] + x[1];
    case Op::Sub:
      return x[0] - x[1];
    case Op::Mul:
      return x[0] * x[1];
    case Op::Div:
      return truncating_quotient(x[0], x[1]);
    case Op::Mod:
      return remainder(node, x[0], x[1]);
    case Op::Min:
      return min(x[0], x[1]);
    case Op::Max:
      return max(x[0], x[1]);
    case Op::Equal:
      return equal(x[0], x[1]);
    case Op::Less:
      return less(x[0], x[1]);
    case Op::LessOrEqual:
      return 1 - less(x[1], x[0]);
    case Op::Where:
      return select(x[0], x[1], x[2]);
    case Op::Not:
      return (is_logical ? 1 : -1) - x[0];
    case Op::And:
      return is_logical ? std::optional(min(x[0], x[1])) : std::nullopt;
    case Op::Or:
      return is_logical ? std::optional(max(x[0], x[1])) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// Where element `index` of a tensor of `large` falls in one that broadcasts to it.
size_t broadcast_index(int64_t index, const Extents& large, const Extents& small) {
  int64_t result = 0;
  int64_t stride = 1;
  for (size_t axis = large.size(); axis-- > 0;) {
    result += small[axis] == 1 ? 0 : index % large[axis] * stride;
    index /= large[axis];
    stride *= small[axis];
  }
  return static_cast<size_t>(result);
}

std::optional<Dims> compute_elementwise(const Node& node, const Operands& operands,
                                        const TensorType& result) {
  const Extents extents = to_extents(result.shape);
  Dims values;
  for (int64_t i = 0; i < element_count(extents); ++i) {
    Dims arguments;
    for (const Operand& operand : operands) {
      arguments.push_back(operand.values[broadcast_index(i, extents, operand.extents)]);
    }
    const std::optional<Dim> value = compute_element(node, result.dtype, arguments);
    if (!value) {
      return std::nullopt;
    }
    values.push_back(*value);
  }
  return values;
}

std::optional<Dims> compute_reduction(Op op, const Operand& x, const Extents& extents) {
  if (x.values.empty()) {
    return std::nullopt;
  }
  Dims values(static_cast<size_t>(element_count(extents)), op == Op::ReduceProd ? 1 : 0);
  for (size_t i = 0; i < x.values.size(); ++i) {
    Dim& total = values[broadcast_index(static_cast<int64_t>(i), x.extents, extents)];
    total = op == Op::ReduceProd ? total * x.values[i] : total + x.values[i];
  }
  return values;
}

/// Runs the operator on the elements' positions, which tells where each one goes.
std::optional<Dims> compute_movement(const Builder& builder, const Node& node,
                                     const Operands& operands, const Shape& shape) {
  Dims elements;
  std::vector<std::optional<Tensor>> inputs;
  for (const Operand& operand : operands) {
    if (node.op == Op::Gather && !inputs.empty()) {
      inputs.push_back(builder.constant_of(node.inputs[1]));
      if (!inputs.back()) {
        return std::nullopt;
      }
      break;
    }
    Extents positions(operand.values.size());
    std::iota(positions.begin(), positions.end(), static_cast<int64_t>(elements.size()));
    elements.insert(elements.end(), operand.values.begin(), operand.values.end());
    inputs.emplace_back(Tensor::from_integers(DType::Int64, operand.extents, positions));
  }
  const TensorType type{DType::Int64, shape};
  const auto moved = fold(builder.evaluator(), node, inputs, {&type, 1});
  if (!moved) {
    return std::nullopt;
  }
  Dims values;
  for (int64_t i = 0; i < moved->front().count(); ++i) {
    values.push_back(elements[static_cast<size_t>(moved->front().as_integer(i))]);
  }
  return values;
}

}  // namespace

std::optional<Dims> compute_sizes(const Builder& builder, const Node& node,
                                  const TensorType& result) {
  if (!holds_sizes(result.dtype) || node.inputs.empty() || !node.symbols().empty()) {
    return std::nullopt;
  }
  Operands operands;
  for (const ValueId input : node.inputs) {
    const bool is_eligible = input != kNoValue && holds_sizes(builder.dtype(input));
    std::optional<Dims> values = is_eligible ? builder.known_integers(input) : std::nullopt;
    if (!values) {
      return std::nullopt;
    }
    operands.push_back({to_extents(builder.shape(input)), std::move(*values)});
  }
  if (std::ranges::all_of(operands, [](const Operand& x) { return is_constant(x.values); })) {
    return std::nullopt;
  }
  try {
    switch (node.op) {
      case Op::Reshape:
        return operands[0].values;
      case Op::Transpose:
      case Op::Slice:
      case Op::Concat:
      case Op::Expand:
      case Op::Gather:
        return compute_movement(builder, node, operands, result.shape);
      case Op::ReduceSum:
      case Op::ReduceProd:
        return compute_reduction(node.op, operands[0], to_extents(result.shape));
      default:
        break;
    }
    const std::string_view rule = find_declaration(node.op)->shape_rule;
    const bool is_elementwise = rule == "same" || rule == "broadcast";
    return is_elementwise ? compute_elementwise(node, operands, result) : std::nullopt;
  } catch (const Error&) {
    // An expression cannot wrap round as a tensor's elements do, so the node stays.
    return std::nullopt;
  }
}

}  // namespace tenon::core

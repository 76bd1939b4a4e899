#include "operation.hpp"

namespace tenon::gpu {

std::vector<int64_t> map_broadcast(const sdk::Value& operand, const sdk::Value& result) {
  if (operand.count() == result.count()) {
    return {0, 0, 0, 0};
  }
  size_t axis = result.rank();
  const auto take_run = [&](bool is_repeated) {
    int64_t extent = 1;
    while (axis > 0 &&
           (result.extent(axis - 1) == 1 || (operand.extent(axis - 1) == 1) == is_repeated)) {
      extent *= result.extent(--axis);
    }
    return extent;
  };
  const int64_t inner_repeats = take_run(true);
  const int64_t inner = take_run(false);
  const int64_t outer_repeats = take_run(true);
  const int64_t outer = take_run(false);
  if (axis != 0) {
    return {};
  }
  return {inner_repeats * inner * outer_repeats, outer == 1 ? 0 : inner, inner_repeats, inner};
}

std::optional<Operation> find_function(const sdk::Node& node, bool is_first_operand) {
  switch (node.op()) {
    case Op::Relu:
      return Operation{kRelu};
    case Op::Clip:
      return Operation{kClip, {node.real("min"), node.real("max")}};
    case Op::LeakyRelu:
      return Operation{kLeakyRelu, {node.real("alpha")}};
    case Op::Sigmoid:
      return Operation{kSigmoid};
    case Op::HardSigmoid:
      return Operation{kHardSigmoid, {node.real("alpha"), node.real("beta")}};
    case Op::HardSwish:
      return Operation{kHardSwish};
    case Op::Silu:
      return Operation{kSilu};
    case Op::Gelu:
      return Operation{node.text("form") == "erf" ? kGeluErf : kGeluTanh};
    case Op::Tanh:
      return Operation{kTanh};
    case Op::Abs:
      return Operation{kAbs};
    case Op::Neg:
      return Operation{kNeg};
    case Op::Exp:
      return Operation{kExp};
    case Op::Sqrt:
      return Operation{kSqrt};
    case Op::Add:
      return Operation{kAdd};
    case Op::Sub:
      return Operation{is_first_operand ? kSub : kSubFrom};
    case Op::Max:
      return Operation{kMax};
    case Op::Min:
      return Operation{kMin};
    case Op::Mul:
      return Operation{kMul};
    case Op::Div:
      return Operation{is_first_operand ? kDiv : kDivInto};
    case Op::PRelu:
      return is_first_operand ? std::optional(Operation{kPRelu}) : std::nullopt;
    case Op::Cast:
      if (node.input(0).dtype() == DType::Float32 && node.output().dtype() == DType::Float16) {
        return Operation{kToHalf};
      }
      return node.output().dtype() == DType::Float32 ? std::optional(Operation{kToFloat})
                                                     : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace tenon::gpu

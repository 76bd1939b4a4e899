#include "operators.hpp"

#include <algorithm>
#include <span>
#include <string_view>

#include "finite.hpp"

namespace tenon::npu::qnn {
namespace {

using sdk::Node;

/// Empty where there is none.
using Flaw = std::string_view;

constexpr size_t kMostAxes = 5;

Flaw flaw_of_operands(const Node& node) {
  Flaw flaw;
  node.for_each_value([&](const sdk::Value& value) {
    flaw = value.rank() > kMostAxes ? "the HTP takes at most 5 axes" : flaw;
  });
  for (size_t i = 0; i < node.input_count(); ++i) {
    // Constant indices are the writer's to check.
    const bool is_index = node.op() == Op::Gather && i == 1;
    if (node.has_input(i) && !is_index && node.input(i).dtype() == DType::Int64) {
      return "the HTP cuts int64 to 32 bits";
    }
  }
  return has_unbounded_constant(node) ? "a constant is not finite in float16, as the HTP needs"
                                      : flaw;
}

Flaw flaw_of_conv(const Node& node) {
  const std::span<const int64_t> pads = node.integers("pads");
  const std::span<const int64_t> kernel = node.input(1).shape().subspan(2);
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    if (pads[i] > (kernel[axis] - 1) * node.integers("dilations")[axis]) {
      return "the HTP misplaces windows that hold only padding";
    }
  }
  return {};
}

Flaw flaw_of_operator(const Node& node) {
  using enum Op;
  switch (node.op()) {
    case Tan:
    case Atan:
    case Softplus:
    case Softmax:
    case LogSoftmax:
      return "the HTP's approximation of it is off by several percent";
    case Abs:
    case Neg:
    case Add:
    case Sub:
    case Mul:
    case ReduceSum:
    case Cumulate:
      return node.output().dtype() == DType::Int32 ? "the HTP's integers saturate, and do not wrap"
                                                   : "";
    case Equal:
      return node.input(0) == node.input(1) ? "it tests for NaN, which the HTP does not have" : "";
    case MatMul:
      return node.output().rank() == kMostAxes ? "Qualcomm's compiler crashes on products of 5 axes"
                                               : "";
    case Conv:
      return flaw_of_conv(node);
    case AveragePool:
      return std::ranges::max(node.integers("pads")) > 0 ? "the HTP averages padded windows wrongly"
                                                         : "";
    default:
      return {};
  }
}

}  // namespace

sdk::Answer check_node(const Node& node) {
  Flaw flaw = flaw_of_operands(node);
  flaw = flaw.empty() ? flaw_of_operator(node) : flaw;
  return flaw.empty() ? sdk::accept() : sdk::decline(std::string(flaw));
}

}  // namespace tenon::npu::qnn

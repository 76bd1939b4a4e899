#include "operators.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include <tenon/sdk/half.hpp>

namespace tenon::npu::qnn {
namespace {

using sdk::Node;

/// Empty where there is none.
using Flaw = std::string_view;

constexpr size_t kMostAxes = 5;
constexpr int64_t kMostDepth = 1024;
constexpr float kLargestHalf = 65504;

template <typename T>
bool is_bounded(const sdk::Value& constant) {
  return std::ranges::all_of(std::span(constant.data<T>(), constant.count()), [](T number) {
    return std::abs(static_cast<float>(number)) <= kLargestHalf;
  });
}

/// Whether it is a constant with a NaN, or a number too large for float16, as a mask often is.
bool is_unbounded(const sdk::Value& value) {
  return value.is_constant() && ((value.dtype() == DType::Float32 && !is_bounded<float>(value)) ||
                                 (value.dtype() == DType::Float16 && !is_bounded<Float16>(value)));
}

Flaw flaw_of_operands(const Node& node) {
  Flaw flaw;
  node.for_each_value([&](const sdk::Value& value) {
    flaw = value.rank() > kMostAxes ? "the HTP takes at most 5 axes" : flaw;
    const bool is_deep = value.rank() == kMostAxes && value.extent(2) > kMostDepth;
    flaw = is_deep ? "the HTP is wrong where the third of 5 axes is longer than 1,024" : flaw;
    flaw = is_unbounded(value) ? "a constant is not finite in float16, as the HTP needs" : flaw;
  });
  for (size_t i = 0; i < node.input_count(); ++i) {
    // Constant indices are the writer's to check.
    const bool is_index = node.op() == Op::Gather && i == 1;
    if (node.has_input(i) && !is_index && node.input(i).dtype() == DType::Int64) {
      return "the HTP cuts int64 to 32 bits";
    }
  }
  return flaw;
}

Flaw flaw_of_conv(const Node& node) {
  const std::span<const int64_t> pads = node.integers("pads");
  const std::span<const int64_t> kernel = node.input(1).shape().subspan(2);
  const std::span<const int64_t> x = node.input(0).shape();
  if (sdk::product(kernel) == 1 && x[1] < 4 && sdk::product(x.subspan(2)) == x.back()) {
    return "the HTP is wrong for a pointwise convolution of one row with under 4 channels";
  }
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    if (pads[i] > (kernel[axis] - 1) * node.integers("dilations")[axis]) {
      return "the HTP misplaces windows that hold only padding";
    }
  }
  return {};
}

Flaw flaw_of_conv_transpose(const Node& node) {
  if (node.output().rank() == kMostAxes) {
    return "the HTP may be wrong with three spatial axes";
  }
  return std::ranges::any_of(node.integers("pads"), [](int64_t pad) { return pad < 0; })
             ? "the HTP is wrong where the result is larger than the windows reach"
             : "";
}

/// With other padding, the HTP may take zeros for data. `ceil_mode` pads the end.
Flaw flaw_of_pool(const Node& node) {
  const std::span<const int64_t> kernel = node.integers("kernel");
  const std::span<const int64_t> pads = node.integers("pads");
  bool is_unpadded = true;
  bool is_centred = true;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t extent = node.input(0).extent(2 + axis);
    const int64_t reach = (node.output().extent(2 + axis) - 1) * node.integers("strides")[axis] +
                          (kernel[axis] - 1) * node.integers("dilations")[axis] + 1;
    const int64_t begin = pads[axis];
    const int64_t end = std::max(pads[kernel.size() + axis], reach - begin - extent);
    is_unpadded = is_unpadded && begin == 0 && end == 0;
    is_centred = is_centred && begin == end && kernel[axis] == 2 * begin + 1 &&
                 (node.op() == Op::MaxPool || extent >= kernel[axis]);
  }
  if (!is_unpadded && node.op() == Op::AveragePool && node.flag("count_pads") &&
      node.input(0).extent(1) == 1) {
    return "the HTP is wrong for an average of one channel that counts its padding";
  }
  return is_unpadded || is_centred ? ""
                                   : "the HTP pools wrongly unless padding centres its windows";
}

Flaw flaw_of_pad(const Node& node) {
  const std::span<const int64_t> pads = node.integers("pads");
  if (pads.empty()) {
    return {};
  }
  const int64_t last_begin = pads[pads.size() / 2 - 1];
  const std::span<const int64_t> ends = pads.last(pads.size() / 2);
  if (node.text("mode") == "edge" && (last_begin > 0 || ends.back() > 0)) {
    return "the HTP does not repeat the edges of the last axis";
  }
  const auto padded_ends = std::ranges::count_if(ends, [](int64_t pad) { return pad > 0; });
  return node.text("mode") == "constant" && last_begin == 0 && ends.back() > 0 && padded_ends > 1
             ? "the HTP is wrong where only the end of the last axis is padded, and another's end "
               "too"
             : "";
}

Flaw flaw_of_pow(const Node& node) {
  if (!node.input(1).is_constant()) {
    return "the HTP's may be wrong or crash unless the exponent is a constant";
  }
  return node.output().rank() == kMostAxes ? "Qualcomm's compiler crashes on powers of 5 axes" : "";
}

Flaw flaw_of_resize(const Node& node) {
  if (node.text("mode") == "cubic" || node.output().rank() == kMostAxes) {
    return "the HTP is wrong when it resizes cubically, or along three axes";
  }
  if (node.text("mode") == "linear") {
    return {};
  }
  const std::string_view coordinates = node.text("coordinates");
  const std::string_view rounding = node.text("rounding");
  const auto is_multiple = [](int64_t to, int64_t from) { return to % from == 0; };
  const bool repeats =
      coordinates == "half_pixel" && rounding.starts_with("half_") &&
      std::ranges::equal(node.output().shape(), node.input(0).shape(), is_multiple);
  return repeats || (coordinates == "asymmetric" && rounding == "floor")
             ? ""
             : "the HTP picks other neighbours with these coordinates and this rounding";
}

Flaw flaw_of_operator(const Node& node) {
  using enum Op;
  switch (node.op()) {
    case Sin:
    case Cos:
    case Tan:
    case Atan:
    case Softplus:
      return "the HTP's approximation of it is off by more than float16's rounding";
    case Attention:
    case Softmax:
    case LogSoftmax:
      return "the HTP's is off by up to 13% where operands are large";
    case LayerNorm:
      return node.output().shape().back() == 1
                 ? "the HTP is wrong when it sums the result of a norm over one element"
                 : "";
    case Exp:
      return "the HTP's is wrong for operands far below zero";
    case Pow:
      return flaw_of_pow(node);
    case ArgMax:
    case ArgMin:
      return "its int64 result fails the run where the provider moves a transpose past it";
    case TopK:
      return "the HTP orders equal elements differently";
    case Resize:
      return flaw_of_resize(node);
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
    case ConvTranspose:
      return flaw_of_conv_transpose(node);
    case Pad:
      return flaw_of_pad(node);
    case MaxPool:
    case AveragePool:
      return flaw_of_pool(node);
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

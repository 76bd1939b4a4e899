#include "operators.hpp"

#include <bit>
#include <string>
#include <string_view>

#include "onnx/levels.hpp"

namespace tenon::npu::openvino {
namespace {

using sdk::Node;

/// Empty where there is none.
std::string_view flaw_of_resize(const Node& node) {
  if (node.text("mode") == "cubic") {
    return "OpenVINO's cubic Resize is inexact, and ignores exclude_outside";
  }
  if (node.text("mode") != "nearest") {
    return {};
  }
  // It computes coordinates from a float32 scale, so only an exact one breaks ties correctly.
  for (size_t axis = 0; axis < node.output().rank(); ++axis) {
    const auto from = static_cast<uint64_t>(node.input(0).extent(axis));
    const auto to = static_cast<uint64_t>(node.output().extent(axis));
    const bool is_exact = to % from == 0 || (from % to == 0 && std::has_single_bit(from / to));
    if (!is_exact || (from != to && node.text("coordinates") == "align_corners")) {
      return "OpenVINO may pick the wrong nearest element unless the scale is a whole number";
    }
  }
  return {};
}

std::string_view flaw_of(const Node& node) {
  using enum Op;
  // Indices are constants, which the writer has checked and narrowed.
  for (size_t i = 0; i < (node.op() == Gather ? 1 : node.input_count()); ++i) {
    if (node.has_input(i) && node.input(i).dtype() == DType::Int64) {
      return "OpenVINO cuts int64 to 32 bits";
    }
  }
  switch (node.op()) {
    case Softplus:
      return "OpenVINO's Softplus is inexact, and even negative, for negative inputs";
    case PRelu:
      return node.input(1).is_constant() && onnx::is_finite(node.input(1))
                 ? ""
                 : "OpenVINO's PRelu gives NaN at 0 if a slope is not finite";
    case ReduceMax:
    case ReduceMin:
      if (node.input(0).dtype() == DType::Int32) {
        return "OpenVINO rounds the integers of a reduction to float32";
      }
      [[fallthrough]];
    case ArgMax:
    case ArgMin:
    case TopK:
      return is_float(node.input(0).dtype()) ? "OpenVINO gives NaN no place in an order" : "";
    case Resize:
      return flaw_of_resize(node);
    default:
      return {};
  }
}

}  // namespace

sdk::Answer check_operator(const Node& node) {
  const std::string_view flaw = flaw_of(node);
  return flaw.empty() ? sdk::accept() : sdk::decline(std::string(flaw));
}

}  // namespace tenon::npu::openvino

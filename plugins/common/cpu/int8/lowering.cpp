#include "lowering.hpp"

#include <algorithm>
#include <limits>

#include "ending.hpp"
#include "products.hpp"

namespace tenon::cpu::int8 {
namespace {

/// How far from its zero point an operand's integers can be.
double reach_of(const sdk::Node& node, size_t input) {
  const tenon_quantization& meaning = *node.input_quantization(input);
  const int32_t lowest = node.input(input).dtype() == DType::Int8 ? -128 : 0;
  int32_t reach = 0;
  for (const int32_t zero : std::span(meaning.zero_points, meaning.count)) {
    reach = std::max({reach, zero - lowest, lowest + 255 - zero});
  }
  return reach;
}

double depth_of(const sdk::Node& node) {
  const sdk::Value b = node.input(1);
  if (is_convolution(node)) {
    return static_cast<double>(sdk::product(b.shape().subspan(1)));
  }
  return static_cast<double>(b.extent(b.rank() - (node.flag("transpose_b") ? 1 : 2)));
}

/// The kernels copy the padding along with the pixels.
bool is_mostly_padding(const ConvAxis& axis) {
  return std::max(axis.stride, (axis.kernel - 1) * axis.dilation) > 4 * axis.input + 256;
}

sdk::Answer supports_product(const sdk::Node& node) {
  if (sdk::has_only_empty_outputs(node)) {
    return sdk::accept();
  }
  if (node.input(0).count() == 0 || node.input(1).count() == 0) {
    return sdk::decline("there is no int8 kernel for empty factors");
  }
  if (is_convolution(node) && is_mostly_padding(ConvShape(node).width)) {
    return sdk::decline("there is no int8 kernel for windows far wider than the input");
  }
  if (!node.is_quantized()) {
    return sdk::accept();
  }
  if (node.input_quantization(0) == nullptr || node.input_quantization(1) == nullptr) {
    return sdk::decline("only one factor is quantized");
  }
  if (node.has_input(2) &&
      (!node.input(2).is_constant() || node.input_quantization(2) != nullptr)) {
    return sdk::decline("the int8 kernels need a constant float32 bias");
  }
  if (depth_of(node) * reach_of(node, 0) * reach_of(node, 1) >
      std::numeric_limits<int32_t>::max()) {
    return sdk::decline("so long a sum could overflow int32");
  }
  return sdk::accept();
}

}  // namespace

bool heads_step(const sdk::Node& node) {
  return is_product(node) || table_input(node) || is_combination(node);
}

sdk::Answer supports(const sdk::Node& node) {
  if (node.op() == Op::BitCast) {
    // Here it stands only for the change of sign that unsigned_levels.cpp adds.
    return sdk::decline("there is no BitCast kernel");
  }
  return is_product(node) ? supports_product(node) : sdk::accept();
}

bool extends(Nodes chain, const sdk::Node& next) {
  return is_product(chain[0]) ? extends_ending(chain, next) : extends_elementwise(chain, next);
}

void lower_chain(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  const sdk::Node& head = chain.front();
  if (!is_product(head)) {
    lower_elementwise(steps, target, chain);
  } else if (is_convolution(head) && is_depthwise(head)) {
    lower_depthwise(steps, target, chain);
  } else if (!is_convolution(head) || ConvShape(head).is_pointwise()) {
    lower_dense(steps, target, chain);
  } else if (const Winograd* kernel = choose_winograd(steps.host(), target, head)) {
    lower_winograd(steps, target, chain, *kernel);
  } else {
    lower_windows(steps, target, chain);
  }
}

}  // namespace tenon::cpu::int8

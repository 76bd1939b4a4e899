#include "sum_ending.hpp"

#include <algorithm>
#include <limits>

#include "packed_levels.hpp"

namespace tenon::gpu {
namespace {

/// How many nodes precede the epilogue: the product, and the Cast after an integer one.
size_t head_length(std::span<const sdk::Node> chain) {
  return chain[0].is_quantized() ? 1 : std::min<size_t>(chain.size(), 2);
}

/// In float32 and in this order, as ONNX's QLinearConv has it, so that ties break alike.
std::vector<float> find_scaling(const sdk::Node& product, int64_t bias_offset) {
  const tenon_quantization* result = product.output_quantization();
  const float unit = result != nullptr ? *result->scales : 1;
  const float x_scale = *product.input_quantization(0)->scales;
  const tenon_quantization& weights = *product.input_quantization(1);
  std::vector<float> scaling(2 * bias_offset);
  for (int64_t i = 0; i < product.output().shape().back(); ++i) {
    const float factor = x_scale * weights.scales[weights.count == 1 ? 0 : i] / unit;
    scaling[i] = std::min(factor, std::numeric_limits<float>::max());
    scaling[bias_offset + i] = product.has_input(2) ? product.input(2).data<float>()[i] / unit : 0;
  }
  return scaling;
}

}  // namespace

bool SumEnding::extends(std::span<const sdk::Node> chain, const sdk::Node& next,
                        const Traits& /*traits*/) {
  if (chain.back().output().dtype() == DType::Int32) {
    return next.op() == Op::Cast && next.output().dtype() == DType::Float32;
  }
  const size_t head = head_length(chain);
  const std::span<const sdk::Node> held = chain.subspan(head);
  std::vector<sdk::Node> nodes(held.begin(), held.end());
  nodes.push_back(next);
  return LevelEpilogue::can_hold(chain[head - 1].output(), nodes);
}

SumEnding::SumEnding(Builder& builder, std::span<const sdk::Node> chain)
    : epilogue_(builder, chain[head_length(chain) - 1].output(),
                chain.subspan(head_length(chain))) {
  const sdk::Node& product = chain[0];
  if (!product.is_quantized()) {
    return;
  }
  const int64_t bias_offset = round_up(product.output().shape().back(), 4);
  const std::vector<float> scaling = find_scaling(product, bias_offset);
  scaling_ = upload(builder, DType::Float32, std::as_bytes(std::span(scaling)));
  rounding_[0] = bias_offset;
  if (const tenon_quantization* result = product.output_quantization()) {
    rounding_ = {bias_offset, 1, *result->zero_points, lowest_level(product.output().dtype())};
  }
}

void SumEnding::pass(Dispatch& dispatch) const {
  epilogue_.pass(dispatch.read(scaling_).ints(rounding_));
}

}  // namespace tenon::gpu

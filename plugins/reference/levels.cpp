#include "levels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tenon::reference {

bool is_quantized_product(const Node& node) {
  return (node.op() == Op::Conv || node.op() == Op::MatMul) &&
         node.input_quantization(0) != nullptr && node.input_quantization(1) != nullptr &&
         (!node.has_input(2) || node.input_quantization(2) == nullptr);
}

ZeroPoints::ZeroPoints(const Node& node, size_t factor)
    : input_(2 + factor),
      is_input_((node.op() == Op::IntegerMatMul || node.op() == Op::IntegerConv) &&
                node.has_input(input_)) {
  if (const tenon_quantization* meaning = node.input_quantization(factor)) {
    own_.assign(meaning->zero_points, meaning->zero_points + meaning->count);
    is_uniform_ = meaning->count == 1;
  } else if (is_input_) {
    is_uniform_ = node.input(input_).count() == 1;
  }
}

Rescaler::Rescaler(const Node& node) : rounds_(node.output_quantization() != nullptr) {
  if (rounds_) {
    unit_ = *node.output_quantization()->scales;
    zero_point_ = *node.output_quantization()->zero_points;
  }
  const tenon_quantization& weights = *node.input_quantization(1);
  for (const float scale : std::span(weights.scales, weights.count)) {
    const float factor = *node.input_quantization(0)->scales * scale / unit_;
    factors_.push_back(std::min(factor, std::numeric_limits<float>::max()));
  }
}

void Rescaler::store(const Call& call, int64_t index, int64_t column, uint64_t sum) const {
  const float bias = call.has_input(2) ? static_cast<float>(call.input<double>(2)[column]) : 0;
  const float real = std::fma(static_cast<float>(static_cast<int64_t>(sum)),
                              factors_[factors_.size() == 1 ? 0 : column], bias / unit_);
  // Storing saturates.
  const double level = (std::isnan(real) ? 0 : std::nearbyint(double{real})) + zero_point_;
  call.output<double>().set(index, rounds_ ? level : real);
}

}  // namespace tenon::reference

#include "tools/quantize/weights.hpp"

#include <algorithm>
#include <cmath>

#include "tools/quantize/ranges.hpp"

namespace tenon::quantize {
namespace {

/// Calls visit(element, channel, position), where the position counts within that channel.
template <typename Visit>
void for_each_weight(const core::Tensor& weights, size_t axis, const Visit& visit) {
  const std::span<const int64_t> extents = weights.extents();
  const auto outer = static_cast<size_t>(core::element_count(extents.first(axis)));
  const auto channels = static_cast<size_t>(extents[axis]);
  const auto inner = static_cast<size_t>(core::element_count(extents.subspan(axis + 1)));
  size_t element = 0;
  for (size_t row = 0; row < outer; ++row) {
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t i = 0; i < inner; ++i) {
        visit(element++, channel, row * inner + i);
      }
    }
  }
}

core::Tensor choose_scales(const core::Tensor& weights, size_t axis) {
  core::Extents extents(weights.extents().size(), 1);
  extents[axis] = weights.extents()[axis];
  std::vector<double> scales(static_cast<size_t>(extents[axis]));
  for_each_weight(weights, axis, [&](size_t element, size_t channel, size_t) {
    scales[channel] = std::max<double>(scales[channel], std::abs(weights.data<float>()[element]));
  });
  // Any scale suits a channel of zeros. Its neighbours' keeps its bias in their range, for a
  // backend that rounds biases to the product's scale.
  const double greatest = std::ranges::max(scales);
  for (double& scale : scales) {
    scale = greatest == 0 ? 1 : std::max((scale == 0 ? greatest : scale) / 127, kLeastScale);
  }
  return core::Tensor::from_doubles(DType::Float32, extents, scales);
}

}  // namespace

size_t channel_axis(const Graph& graph, const Node& layer) {
  const size_t rank = graph.values[layer.inputs[1]].shape.size();
  return layer.op == Op::Conv ? 0 : rank - (layer.flag("transpose_b") ? 2 : 1);
}

Int8Weights quantize_weights(const core::Tensor& weights, size_t axis) {
  Int8Weights result{core::Tensor(DType::Int8, weights.extents()), choose_scales(weights, axis)};
  double squared_error = 0;
  double energy = 0;
  for_each_weight(weights, axis, [&](size_t element, size_t channel, size_t) {
    const double weight = weights.data<float>()[element];
    const double scale = result.scales.data<float>()[channel];
    const double level = std::clamp(std::rint(weight / scale), -127.0, 127.0);
    result.values.mutable_data<int8_t>()[element] = static_cast<int8_t>(level);
    squared_error += (level * scale - weight) * (level * scale - weight);
    energy += weight * weight;
  });
  result.error = energy > 0 ? std::sqrt(squared_error / energy) : 0;
  return result;
}

std::vector<double> bias_correction(const Graph& graph, const Node& layer,
                                    const Int8Weights& rounded, const InputMeans& means) {
  const core::Tensor& weights = *graph.values[layer.inputs[1]].constant;
  std::vector<double> correction(static_cast<size_t>(rounded.scales.count()));
  size_t taps = 1;
  size_t group_inputs = 0;
  size_t group_outputs = correction.size();
  if (layer.op == Op::Conv) {
    taps = static_cast<size_t>(core::element_count(std::span(weights.extents()).subspan(2)));
    group_inputs = static_cast<size_t>(weights.extents()[1]);
    group_outputs /= static_cast<size_t>(layer.integer("groups").constant());
  }
  const auto add_loss = [&](size_t element, size_t channel, size_t position) {
    const double scale = rounded.scales.data<float>()[channel];
    const double lost =
        weights.data<float>()[element] - rounded.values.data<int8_t>()[element] * scale;
    const size_t input = channel / group_outputs * group_inputs + position / taps;
    correction[channel] += lost * means.at(input, position % taps);
  };
  for_each_weight(weights, channel_axis(graph, layer), add_loss);
  return correction;
}

}  // namespace tenon::quantize

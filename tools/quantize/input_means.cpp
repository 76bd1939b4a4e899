#include "tools/quantize/input_means.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::quantize {

void InputMeans::add(const Node& layer, const core::Extents& weights, const TensorView& input) {
  const size_t rank = input.extents().size();
  if (input.count() == 0) {
    return;
  }
  if (layer.op == Op::MatMul) {
    add_channels(input, rank - (layer.flag("transpose_a") ? 2 : 1));
    return;
  }
  const bool is_last = layer.flag("channels_last");
  add_channels(input, is_last ? rank - 1 : 1);
  add_taps(layer, std::span(weights).subspan(2),
           input.extents().subspan(is_last ? 1 : 2, rank - 2));
}

double InputMeans::at(size_t channel, size_t tap) const {
  const double inside = windows_ > 0 ? tap_hits_[tap] / windows_ : 1;
  return count_ > 0 ? inside * channel_sums_[channel] / count_ : 0;
}

void InputMeans::add_channels(const TensorView& input, size_t axis) {
  const auto channels = static_cast<size_t>(input.extents()[axis]);
  const auto run = static_cast<size_t>(core::element_count(input.extents().subspan(axis + 1)));
  const std::span<const float> values = input.elements<float>();
  channel_sums_.resize(channels);
  for (const float* next = values.data(); next != values.data() + values.size();) {
    for (double& sum : channel_sums_) {
      sum = std::accumulate(next, next + run, sum);
      next += run;
    }
  }
  count_ += static_cast<double>(values.size()) / static_cast<double>(channels);
}

void InputMeans::add_taps(const Node& conv, std::span<const int64_t> kernel,
                          std::span<const int64_t> space) {
  // Pads that depend on sizes are "same" padding, which is taken to be a negligible border.
  const auto is_fixed = [&](const char* name) { return core::is_constant(conv.integers(name)); };
  if (!is_fixed("pads") || !is_fixed("strides") || !is_fixed("dilations")) {
    return;
  }
  std::vector<double> hits{1};
  double windows = 1;
  for (size_t axis = 0; axis < space.size(); ++axis) {
    const int64_t stride = conv.integers("strides")[axis].constant();
    const int64_t dilation = conv.integers("dilations")[axis].constant();
    const int64_t before = conv.integers("pads")[axis].constant();
    const int64_t after = conv.integers("pads")[axis + space.size()].constant();
    const int64_t count =
        (space[axis] + before + after - (kernel[axis] - 1) * dilation - 1) / stride + 1;
    std::vector<double> extended;
    for (const double outer : hits) {
      for (int64_t tap = 0; tap < kernel[axis]; ++tap) {
        double inside = 0;
        for (int64_t window = 0; window < count; ++window) {
          const int64_t position = window * stride + tap * dilation - before;
          inside += position >= 0 && position < space[axis] ? 1 : 0;
        }
        extended.push_back(outer * inside);
      }
    }
    hits = std::move(extended);
    windows *= static_cast<double>(count);
  }
  tap_hits_.resize(hits.size());
  std::ranges::transform(tap_hits_, hits, tap_hits_.begin(), std::plus());
  windows_ += windows;
}

}  // namespace tenon::quantize

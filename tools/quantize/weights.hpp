#pragma once

#include <vector>

#include "tools/quantize/input_means.hpp"
#include "tools/quantize/units.hpp"

namespace tenon::quantize {

/// Symmetric, in [-127, 127], with a scale for each output channel.
struct Int8Weights {
  core::Tensor values;
  core::Tensor scales;  ///< Of the weights' rank.
  double error = 0;     ///< Relative L2.
};

/// The axis of a Conv's or MatMul's weights that has its output channels.
size_t channel_axis(const Graph& graph, const Node& layer);

Int8Weights quantize_weights(const core::Tensor& weights, size_t axis);

/// For each output channel, what to add to the bias so that rounding leaves the mean unchanged.
std::vector<double> bias_correction(const Graph& graph, const Node& layer,
                                    const Int8Weights& rounded, const InputMeans& means);

}  // namespace tenon::quantize

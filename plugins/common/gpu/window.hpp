#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/graph.hpp>

#include "dispatch.hpp"

namespace tenon::gpu {

/// The geometry of a channels-last convolution, with axes of extent 1 in front to make three.
struct Window {
  using Axes = std::array<int64_t, 3>;

  /// Declines the geometries that kernels cannot address.
  static sdk::Answer check(const sdk::Node& node);

  /// Of a Conv, IntegerConv or ConvTranspose.
  explicit Window(const sdk::Node& node);

  int64_t taps() const { return kernel[0] * kernel[1] * kernel[2]; }
  bool has_depth() const {
    return input[0] != 1 || output[0] != 1 || kernel[0] != 1 || pads[0] != 0;
  }

  /// Whether each result reads the one pixel at its own position.
  bool is_pointwise() const;

  /// Whether each of `outputs` channels filters its own, over one or two axes.
  bool is_depthwise(int64_t outputs) const {
    return groups > 1 && groups == channels && groups == outputs && !has_depth();
  }

  /// For Step::problem.
  std::string describe() const;

  /// Adds the kernel's WINDOW_PARAMETERS.
  void pass(Dispatch& dispatch) const;

  int64_t images;
  int64_t channels;  ///< Of the input, in all groups.
  int64_t groups;
  Axes input;
  Axes output;
  Axes kernel;
  Axes strides;
  Axes dilations;
  Axes pads;  ///< Before each axis.
};

}  // namespace tenon::gpu

// The attributes that convolutions and pools share.
#pragma once

#include "formats/onnx/call.hpp"
#include "formats/sliding_window.hpp"

namespace tenon::core::onnx {

struct Window : SlidingWindow {
  /// Reads the strides, dilations and explicit pads.
  Window(Call& call, Dims kernel_extents);

  /// For a pool, or for a convolution of `x` with `weights`. Both apply `auto_pad`.
  static Window of_pool(Call& call, Var x);
  static Window of_convolution(Call& call, Var x, Var weights);

  /// The spatial extents of a convolution's weights, checked against `kernel_shape`.
  static Dims kernel_of(Call& call, Var x, Var weights);

  std::string_view auto_pad;
};

/// Conv and AveragePool with the node's attributes, for the operators that are built on them.
Attributes convolution_attributes(Call& call, Var x, Var weights);
Var convolve(Call& call, Var x, Var weights, Var bias);
Var average_pool(Call& call, Var x);

/// A reduction over all of the spatial axes.
Var global_pool(Op op, Var x);

}  // namespace tenon::core::onnx

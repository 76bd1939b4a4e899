// The attributes that convolutions and pools share.
#pragma once

#include "formats/onnx/call.hpp"

namespace tenon::core::onnx {

/// Each list has one entry for a spatial axis, except `pads`, which has two.
struct Window {
  /// Reads the strides, dilations and explicit pads.
  Window(Call& call, Dims kernel_extents);

  /// For a pool, or for a convolution of `x` with `weights`. Both apply `auto_pad`.
  static Window of_pool(Call& call, Var x);
  static Window of_convolution(Call& call, Var x, Var weights);

  /// The spatial extents of a convolution's weights, checked against `kernel_shape`.
  static Dims kernel_of(Call& call, Var x, Var weights);

  size_t rank() const { return kernel.size(); }

  /// From the first tap to the last, inclusive.
  Dim reach(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  /// Shares `total` between both ends of an axis.
  void spread_pad(size_t axis, const Dim& total, bool odd_goes_last);

  /// `own`, and the strides, dilations, pads and layout.
  Attributes attributes(Attributes own) const;

  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims pads;
  std::string_view auto_pad;
};

/// Conv and AveragePool with the node's attributes, for the operators that are built on them.
Attributes convolution_attributes(Call& call, Var x, Var weights);
Var convolve(Call& call, Var x, Var weights, Var bias);
Var average_pool(Call& call, Var x);

/// A reduction over all of the spatial axes.
Var global_pool(Op op, Var x);

}  // namespace tenon::core::onnx

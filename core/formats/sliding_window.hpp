// The geometry of convolutions and pools.
#pragma once

#include "formats/var.hpp"

namespace tenon::core {

/// Each list has one entry for a spatial axis, except `pads`, which has two.
struct SlidingWindow {
  /// Throws unless the extents, strides and dilations are positive.
  void check() const;

  /// Pads so that each extent of `x` is divided by the stride, rounding up.
  void pad_to_same(Var x, bool odd_goes_last);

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
};

/// Along one spatial axis, where each tap lies in the padded input at each of the window's
/// `count` places: [kernel, count].
Var tap_positions(Builder& builder, const SlidingWindow& window, size_t axis, const Dim& count);

/// Spreads [kernel, count] of one spatial axis over [kernel..., count...] of them all.
Var on_own_axes(Var positions, size_t axis, size_t rank);

struct Deformation {
  Var offsets;
  Var mask;  ///< May be absent.
  int64_t groups;
};

/// Samples the input under every tap with GridSample, and multiplies by the weights.
Var deformable_convolution(Var x, Var weights, const SlidingWindow& window, int64_t groups,
                           const Deformation& deformation);

}  // namespace tenon::core

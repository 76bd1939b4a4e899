// Resizing images, and grids at which to sample them.
#pragma once

#include "formats/var.hpp"

namespace tenon::core {

/// The attributes of Tenon's Resize.
struct Resampling {
  Var apply(Var x) const;

  /// Sets the shape from a factor for each axis, given by its bits.
  void scale(Var x, Dims bits);

  Shape shape;
  Dims scales;
  Dims region;
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  std::string_view rounding = "floor";
  float cubic_a = -0.75F;
  bool exclude_outside = false;
  bool antialias = false;
  float extrapolation = 0;
};

/// GridSample's grid for an affine map of images whose shape is `size`.
Var grid_of(Var matrices, const Dims& size, bool aligns_corners);

}  // namespace tenon::core

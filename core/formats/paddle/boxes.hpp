// What the detection operators share. A box is x1, y1, x2, y2 along the last axis.
#pragma once

#include "formats/paddle/call.hpp"

namespace tenon::core::paddle {

/// The two corners, each with a last axis of x and y. `extra` is 1 where coordinates count pixels
/// and the second corner is inside the box, and otherwise 0.
struct Corners {
  explicit Corners(Var boxes);

  Var size(double extra) const { return high - low + extra; }

  /// 0 for a box that is inside out.
  Var area(double extra) const;

  Var low;
  Var high;
};

/// Whether both entries of the last axis are true.
Var in_both_axes(Var flags);

/// Moves and stretches `priors` by `shifts` (x, y, and the logarithms of width and height).
Var decode_boxes(Var priors, Var shifts, double extra);

/// For each box, its image, from the input RoisNum. Without that, there must be one image.
Var images_of_boxes(Call& call, Var boxes, const Dim& images);

}  // namespace tenon::core::paddle

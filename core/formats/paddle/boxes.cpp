#include "formats/paddle/boxes.hpp"

#include "formats/body.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {

Corners::Corners(Var boxes) {
  if (equal(boxes.extent(-1), 4) == 0) {
    throw unsupported("its boxes are {}, but only those of 4 coordinates are implemented",
                      to_string(boxes.shape()));
  }
  low = boxes.slice(-1, 0, 2);
  high = boxes.slice(-1, 2, 2);
}

Var Corners::area(double extra) const {
  const Var sides = where(is_less(high, low), low.like(0), size(extra));
  return sides.pick(-1, 0) * sides.pick(-1, 1);
}

Var in_both_axes(Var flags) {
  return both(flags.pick(-1, 0), flags.pick(-1, 1));
}

Var decode_boxes(Var priors, Var shifts, double extra) {
  const Corners prior(priors);
  const Corners shift(shifts);
  const Var size = prior.size(extra);
  const Var center = shift.low * size + (prior.low + size * 0.5);
  const Var half = shift.high.apply(Op::Exp) * size * 0.5;
  return concat({center - half, center + half - extra}, -1);
}

Var images_of_boxes(Call& call, Var boxes, const Dim& images) {
  const Var places = iota(call.builder(), boxes.extent(0));
  if (!call.has("RoisNum")) {
    return fail_if(1 - equal(images, 1), places * 0,
                   "without the input RoisNum, only a batch of one is implemented");
  }
  const Var ends = emit(Op::Cumulate, {call.input("RoisNum").flat().cast(DType::Int64)},
                        {attribute::integer("axis", 0), attribute::text("reduction", "add"),
                         attribute::flag("exclusive", false), attribute::flag("reverse", false)});
  const Var is_past = elementwise(Op::LessOrEqual, {ends, places.unsqueeze(1)});
  return is_past.cast(DType::Int64).reduce(Op::ReduceSum, {1}).squeeze(1);
}

}  // namespace tenon::core::paddle

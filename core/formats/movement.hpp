// Selecting and rearranging elements, with the conventions that ONNX and Paddle share.
#pragma once

#include "formats/var.hpp"

namespace tenon::core {

/// Python's slices along normalized axes: a bound may count from the end, and is clamped.
Var slice_between(Var x, const Dims& axes, const Dims& starts, const Dims& ends, Dims steps);

/// Pads where an entry of `before` or `after` is positive, and crops where it is negative.
Var pad_or_crop(Var x, const Dims& before, const Dims& after, std::string_view mode, Var fill);

/// One entry may be -1. With `zero_copies`, a 0 stands for the extent of `x` at that place.
Var reshape_to(Var x, Shape target, bool zero_copies);

/// A rank cannot depend on data, so an axis whose extent does is kept, and must not come to 1.
Var squeeze_all(Var x);

/// What a result with spare room holds, along `axis`.
Var trimmed(Var padded, int64_t axis, Var count);

/// [rank, count], in row-major order.
Var coordinates_of_nonzero(Var x);

/// Zeroes one side of each matrix. An absent `diagonal` is the main one.
Var triangle(Var x, Var diagonal, bool is_upper);

/// start, start + delta, ... short of limit, which are scalars of one type.
Var progression(Var start, Var limit, Var delta);

bool is_known_to_be(Var scalar, double value);

}  // namespace tenon::core

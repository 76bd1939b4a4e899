// Arithmetic on axes and extents that may be known only at run time.
#pragma once

#include "formats/var.hpp"

namespace tenon::core {

/// Counts each axis from the start. Those that are constant are checked, and may not repeat.
Dims normalize_axes(const Dims& axes, size_t rank);

/// `x`, but the run fails if normalized axes that come from data are out of range or repeat.
Var guard_axes(Var x, const Dims& axes, size_t rank);

/// `base` with entry axes[i] replaced by values[i], for normalized axes.
Dims place_on_axes(Dims base, const Dims& axes, const Dims& values);

/// Entry `axis` of `values`, for a normalized axis.
Dim entry_at(const Dims& values, const Dim& axis);

/// `shape` without the normalized `axes`.
Shape remove_axes(const Shape& shape, const Dims& axes);

/// `shape` with extents of 1 at the result's normalized `axes`.
Shape insert_axes(const Shape& shape, const Dims& axes);

/// Consecutive slices with these extents along `axis`, which they must fill.
Vars split_into(Var x, int64_t axis, const Dims& extents);

/// `count` extents that add up to `total`: each is `chunk`, but the last is what is left.
Dims chunks_of(const Dim& total, const Dim& chunk, int64_t count);

/// For a number that decides a rank or a count of values. Throws NeedsSizes if it is not constant.
int64_t fixed(const Dim& value, std::string_view role);

}  // namespace tenon::core

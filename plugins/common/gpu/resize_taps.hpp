// What each position along an axis of a Resize reads. The host works that out in double precision,
// since a coordinate that is off by one rounding can pick another element.
#pragma once

#include <cstddef>
#include <cstdint>

#include "builder.hpp"

namespace tenon::gpu {

/// For each position of the result, `entry_length` pairs of words. The first pair begins with the
/// number of taps, which is 0 for `extrapolation`. Each other one is a position and its weight.
struct TapTable {
  Slot slot;
  int64_t entry_length;
};

bool resizes_axis(const sdk::Node& resize, size_t axis);

TapTable upload_taps(Builder& builder, const sdk::Node& resize, size_t axis);

/// For an axis of extent 1 that stays as it is.
TapTable upload_single_tap(Builder& builder);

}  // namespace tenon::gpu

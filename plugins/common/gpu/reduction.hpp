#pragma once

#include <vector>

#include "builder.hpp"
#include "teams.hpp"

namespace tenon::gpu {

/// The dispatches that apply `op`, one of ReduceSum to ReduceMin, to x. Each of `runs` describes
/// the result of the one before, and its middle axis is reduced.
std::vector<Dispatch> reduce(Builder& builder, Op op, std::span<const AroundAxis> runs, Slot x,
                             Slot y);

}  // namespace tenon::gpu

// The elements of a dense tensor in order, with the element of each operand that goes with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <tenon/sdk/answer.hpp>

#include "dispatch.hpp"

namespace tenon::gpu {

using Strides = std::vector<int64_t>;

/// Row-major strides, with 0 for an axis of extent 1 so that it broadcasts.
Strides strides_of(std::span<const int64_t> shape);

struct Walk {
  static constexpr size_t kMostAxes = 8;

  /// Drops the axes of extent 1, and merges those that are adjacent in every operand.
  Walk(std::span<const int64_t> shape, const std::vector<Strides>& operands);

  bool fits() const { return extents.size() <= kMostAxes; }

  /// Whether each four elements from a multiple of 4 are such a run in this operand too.
  bool keeps_fours(size_t operand) const;

  /// Adds an int8 of extents and one of strides for each operand, with zeros after the last axis.
  void pass(Dispatch& dispatch) const;

  std::vector<int64_t> extents;  ///< The innermost first. There is at least one.
  std::vector<Strides> strides;  ///< By operand, in the order of `extents`.
};

/// Accepts a node whose kernel would loop over this many axes, if it can.
sdk::Answer check_axes(size_t count);

/// The values and then zeros, as an int8.
std::vector<int64_t> fill_axes(std::vector<int64_t> values);

}  // namespace tenon::gpu

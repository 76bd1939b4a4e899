#pragma once

#include <string>

#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

struct Comparison {
  bool agrees = false;
  /// The L2 norm of the difference over that of the expected values. Infinite where the types, the
  /// shapes or the places of NaN and infinity differ, or where only the expected values are all 0.
  double relative_error = 0;
  std::string worst;  ///< The greatest difference, in words; empty if there is none.
};

/// Either bound suffices.
struct Tolerance {
  double relative = 0;
  double absolute = 0;  ///< For every element.
  /// Takes the mean off 8-bit integers for the norm, since their zero point says nothing of size,
  /// and lets each be off by one.
  bool centers_levels = false;
};

/// The tolerance is for floats, and for 8-bit integers, which usually stand for rounded reals.
/// Wider integers and bools must be equal.
Comparison compare(const TensorView& actual, const TensorView& expected, Tolerance tolerance);

}  // namespace tenon::tools

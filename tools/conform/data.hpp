// Draws shapes, and the elements of operands.
#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "random.hpp"

namespace tenon::conform {

using core::Dim;
using core::Dims;
using core::Extents;
using core::Graph;
using core::Node;
using core::Shape;
using core::Tensor;
using core::ValueId;

/// What an operand's elements may be.
struct Domain {
  enum class Kind : uint8_t {
    Ordinary,  ///< Floats of about unit size, at times with many ties; small or any integers.
    Special,   ///< Ordinary, with NaN, infinities, zeros and extreme magnitudes among the floats.
    Masked,    ///< Ordinary, with the huge negative floats that attention masks hold.
    NonZero,   ///< Well away from zero.
    Range,     ///< From `low` to `high`.
    Indices,   ///< Element i is valid on an axis of extent `limits[i % limits.size()]`.
  };

  static Domain range(double low, double high) { return {Kind::Range, low, high, {}}; }
  static Domain indices(Extents limits) { return {Kind::Indices, 0, 0, std::move(limits)}; }

  /// Weights under which a sum of `fan_in` products stays near the size of its inputs.
  static Domain weights(int64_t fan_in);

  Kind kind = Kind::Ordinary;
  double low = 0;
  double high = 0;
  Extents limits;
};

Tensor draw_tensor(Random& random, DType dtype, const Extents& extents, const Domain& domain);

/// From 1 to `most`, favouring small numbers and the neighbours of vector widths.
int64_t draw_extent(Random& random, int64_t most);

/// A shape that is mostly small, at times large enough to be split between threads, and at times
/// empty.
Shape draw_shape(Random& random, size_t rank);

}  // namespace tenon::conform

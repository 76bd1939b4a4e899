// What the shape rules are written with, and the rules that other files define.
#pragma once

#include <string_view>
#include <vector>

#include "graph/errors.hpp"
#include "graph/graph.hpp"
#include "graph/signature.hpp"

namespace tenon::core::rules {

using Shapes = std::vector<Shape>;

struct Context {
  const Node& node;
  InputTypes inputs;

  bool has(size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  const Shape& shape(size_t input) const { return inputs[input]->shape; }

  /// An input's shape, whose rank must be from `least` to `most`.
  const Shape& shape(size_t input, size_t least, size_t most = TENON_MAX_RANK) const;

  /// Checks an input's shape, if the input is present.
  void expect(size_t input, const Shape& expected) const;

  /// Checks the inputs after the factors of a product with that many columns or channels: a bias,
  /// or the zero points of an integer product.
  void expect_product_extras(const Dim& columns) const;

  /// A list attribute that must have `count` entries.
  const Dims& list(std::string_view name, size_t count) const;

  /// The same, with each entry from `least` to 2^31.
  const Dims& bounded_list(std::string_view name, size_t count, int64_t least) const;

  /// The attribute `axis`, for the rules that need it to be constant.
  size_t axis(size_t rank) const;
};

/// Whether a <= b is certainly false.
inline bool exceeds(const Dim& a, const Dim& b) {
  return less(b, a) == 1;
}

/// Whether a == b is certainly false.
inline bool differs(const Dim& a, const Dim& b) {
  return equal(a, b) == 0;
}

/// Of two extents that must be equal, the one that says more.
inline Dim more_exact(const Dim& a, const Dim& b) {
  return b.is_constant() ? b : a;
}

/// Broadcasts the first `count` axes of two shapes.
Shape broadcast_axes(const Shape& a, const Shape& b, size_t count);

// In shape_rules_movement.cpp
Shapes reshape(const Context& context);
Shapes transpose(const Context& context);
Shapes slice(const Context& context);
Shapes concat(const Context& context);
Shapes pad(const Context& context);
Shapes expand(const Context& context);
Shapes gather(const Context& context);
Shapes gather_elements(const Context& context);
Shapes gather_nd(const Context& context);
Shapes scatter_elements(const Context& context);
Shapes scatter_nd(const Context& context);

// In shape_rules_spatial.cpp
Shapes conv(const Context& context);
Shapes conv_transpose(const Context& context);
Shapes pool(const Context& context);
Shapes resize(const Context& context);
Shapes grid_sample(const Context& context);
Shapes roi_align(const Context& context);
Shapes non_max_suppression(const Context& context);

}  // namespace tenon::core::rules

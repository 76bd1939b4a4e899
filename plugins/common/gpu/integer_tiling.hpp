// The ways to divide an 8-bit product among groups.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "product_shape.hpp"
#include "traits.hpp"

namespace tenon::gpu {

/// A group takes `rows` by `columns` results, whose terms its `slices` share. A work-item takes 4
/// by 4 of them in one slice. All three are powers of two.
struct IntegerTiling {
  uint32_t rows;
  uint32_t columns;
  uint32_t slices;

  uint32_t slice_size() const { return rows * columns / 16; }
  uint32_t group_size() const { return slice_size() * slices; }
  int64_t groups(const ProductShape& shape) const;

  /// A multiple of 16.
  int64_t slice_depth(const ProductShape& shape) const;

  std::string name() const;
};

/// The likely fastest first. All have one group size, so that one program serves them.
std::vector<IntegerTiling> rank_integer_tilings(const ProductShape& shape, const Traits& traits);

}  // namespace tenon::gpu

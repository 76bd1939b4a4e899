// The ways to divide a float product among work-items, and a guess at each one's time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "product_shape.hpp"
#include "traits.hpp"

namespace tenon::gpu {

/// A work-item sums `item_rows` by `item_columns` results. A tiled kernel's group loads `chunk`
/// terms of its tile into local memory at a time, and its `slices` each sum a share of those. A
/// direct kernel, whose `chunk` is 0, relies on the caches. In a cooperative one, which is tiled,
/// `lanes` work-items together stand for one.
struct Tiling {
  int item_rows;
  int item_columns;
  int tile_rows = 0;
  int tile_columns = 0;
  int chunk = 0;
  int slices = 1;
  int direct_group = 0;
  bool reads_images = false;
  int parts = 1;  ///< Groups that share the sum of a result, whose parts a second kernel adds.
  int lanes = 1;

  bool is_tiled() const { return chunk != 0; }
  bool is_cooperative() const { return lanes != 1; }
  int group_size() const;
  int64_t part_depth(const ProductShape& shape) const;

  /// Groups of a tiled kernel, or work-items of a direct one, in each part.
  int64_t tasks(const ProductShape& shape) const;

  std::string name() const;
};

/// Those that the device's limits allow, the likely fastest first. The last is the plainest.
std::vector<Tiling> rank_tilings(const ProductShape& shape, const Traits& traits,
                                 bool may_read_images, bool has_halves);

}  // namespace tenon::gpu

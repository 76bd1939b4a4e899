#include "integer_tiling.hpp"

#include <algorithm>
#include <tuple>

namespace tenon::gpu {
namespace {

/// A guess in cycles of a desktop GPU's compute unit. A turn is 16 terms of a work-item.
int64_t guess_time(const IntegerTiling& tiling, const ProductShape& shape, const Traits& traits) {
  constexpr int64_t kResidentItems = 512;
  constexpr int64_t kTurnLatency = 300;
  constexpr int64_t kTurnOf32Items = 50;
  constexpr int64_t kStartOf32Items = 60;
  constexpr int64_t kEpilogueOf32Items = 250;
  constexpr int64_t kSliceLatency = 15;
  constexpr int64_t kBytesPerCycle = 32;

  const int64_t groups = divide_up(tiling.groups(shape), traits.compute_units);
  const int64_t turns = tiling.slice_depth(shape) / 16;
  const int64_t waves = divide_up(groups * tiling.group_size(), kResidentItems);
  const int64_t waiting = waves * (turns * kTurnLatency + tiling.slices * kSliceLatency);
  const int64_t work =
      tiling.group_size() / 32 *
      (turns * kTurnOf32Items + kStartOf32Items + kEpilogueOf32Items / tiling.slices);
  const int64_t loading = (tiling.rows + tiling.columns) * shape.depth / kBytesPerCycle;
  return waiting + groups * (work + loading);
}

}  // namespace

int64_t IntegerTiling::groups(const ProductShape& shape) const {
  return shape.batch() * divide_up(shape.rows, rows) * divide_up(shape.columns, columns);
}

int64_t IntegerTiling::slice_depth(const ProductShape& shape) const {
  return round_up(divide_up(shape.depth, slices), 16);
}

std::string IntegerTiling::name() const {
  return "k" + std::to_string(slices) + "_" + std::to_string(rows) + "x" + std::to_string(columns);
}

std::vector<IntegerTiling> rank_integer_tilings(const ProductShape& shape, const Traits& traits) {
  constexpr uint32_t kMostSlices = 32;
  constexpr size_t kTilesOfEachSplit = 2;
  // A work-item has 64 bytes of local memory, of which a group takes at most half.
  const bool is_roomy = traits.prefers_local_memory && traits.local_bytes >= 32768;
  const uint32_t group_size = is_roomy ? 256 : 128;
  // Of two that tie, the wider stores longer runs.
  const auto rank = [&](const IntegerTiling& tiling) {
    return std::tuple(guess_time(tiling, shape, traits), tiling.slices, tiling.rows);
  };

  std::vector<IntegerTiling> ranked;
  for (uint32_t slices = 1; slices <= kMostSlices; slices *= 2) {
    const uint32_t results = 16 * group_size / slices;
    std::vector<IntegerTiling> tiles;
    for (uint32_t columns = 4; columns <= results / 4; columns *= 2) {
      tiles.push_back({results / columns, columns, slices});
    }
    std::ranges::sort(tiles, {}, rank);
    ranked.insert(ranked.end(), tiles.begin(), tiles.begin() + kTilesOfEachSplit);
    if (16 * int64_t{slices} >= shape.depth) {
      break;
    }
  }
  std::ranges::sort(ranked, {}, rank);
  return ranked;
}

}  // namespace tenon::gpu

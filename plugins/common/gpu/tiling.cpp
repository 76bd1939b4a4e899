#include "tiling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tenon::gpu {
namespace {

constexpr std::array kTiled{
    Tiling{8, 8, 128, 128, 16, 1}, Tiling{8, 8, 128, 64, 32, 2},  Tiling{8, 4, 128, 64, 16, 1},
    Tiling{8, 8, 64, 64, 32, 2},   Tiling{8, 8, 64, 64, 64, 4},   Tiling{8, 4, 64, 64, 32, 2},
    Tiling{4, 4, 64, 64, 16, 1},   Tiling{4, 4, 64, 32, 32, 2},   Tiling{8, 4, 64, 32, 64, 4},
    Tiling{8, 4, 32, 64, 64, 4},   Tiling{4, 4, 32, 32, 16, 1},   Tiling{4, 4, 32, 32, 64, 4},
    Tiling{8, 4, 32, 32, 128, 8},  Tiling{4, 4, 32, 16, 128, 8},  Tiling{4, 4, 16, 32, 128, 8},
    Tiling{2, 4, 16, 16, 128, 8},  Tiling{4, 4, 16, 16, 256, 16}, Tiling{1, 4, 1, 16, 256, 64},
    Tiling{1, 4, 4, 16, 256, 16},
};

constexpr std::array kCooperative{
    Tiling{32, 32, 128, 64, 64, 1}, Tiling{32, 32, 64, 64, 64, 1},  Tiling{32, 32, 64, 64, 128, 2},
    Tiling{32, 16, 64, 64, 32, 1},  Tiling{32, 32, 64, 32, 128, 4}, Tiling{32, 32, 32, 64, 128, 4},
    Tiling{16, 16, 64, 32, 64, 1},  Tiling{16, 16, 32, 32, 64, 1},  Tiling{16, 16, 32, 32, 128, 2},
    Tiling{32, 32, 32, 32, 256, 8}, Tiling{32, 16, 32, 16, 256, 8}, Tiling{16, 32, 16, 32, 256, 8},
    Tiling{16, 16, 16, 16, 512, 8},
};

constexpr std::array kDirect{Tiling{4, 8}, Tiling{4, 4}, Tiling{2, 4}, Tiling{1, 4}};
constexpr std::array kDirectGroups{64, 128, 256, 32};
constexpr std::array kParts{1, 2, 4, 8, 16};

uint64_t local_bytes(const Tiling& tiling) {
  if (tiling.is_cooperative()) {
    const int halves =
        tiling.tile_rows * (tiling.chunk + 8) + tiling.chunk * (tiling.tile_columns + 8);
    return std::max(2 * halves, 4 * tiling.slices * tiling.tile_rows * (tiling.tile_columns + 4));
  }
  const int tiles = tiling.tile_rows * (tiling.chunk + 4) + tiling.chunk * tiling.tile_columns;
  return sizeof(float) * std::max(tiles, 4 * tiling.item_rows * tiling.group_size());
}

// The estimates only have to rank. They are in cycles of a compute unit with 128 lanes, and their
// constants are fitted to the times of about 50 shapes on an H100.
constexpr double kLanes = 128;

/// What loading an element of `a` costs, against a plain load.
double weight_of_a(const ProductShape& shape) {
  return shape.is_filtered ? 6 : 1;
}

double estimate_tiled(const Tiling& tiling, const ProductShape& shape, const Traits& traits) {
  const double groups = static_cast<double>(tiling.tasks(shape)) * tiling.parts;
  const double rounds = std::ceil(groups / traits.compute_units);
  const int sums = tiling.item_rows * tiling.item_columns;
  // Groups that share a unit's registers hide each other's latency.
  const double resident = std::min(rounds, 32768.0 / (tiling.group_size() * (sums + 24)));
  const double results = tiling.tile_rows * tiling.tile_columns;
  const double arithmetic = results * tiling.chunk / kLanes *
                            (0.44 + 1.0 * (tiling.item_rows + tiling.item_columns) / sums);
  const double loads =
      0.105 * (weight_of_a(shape) * tiling.tile_rows + tiling.tile_columns) * tiling.chunk;
  const auto chunks = static_cast<double>(divide_up(tiling.part_depth(shape), tiling.chunk));
  const double waiting = 260 * chunks + 900 * std::max(results / 4 / tiling.group_size(), 1.0);
  return rounds * (chunks * (arithmetic + loads) + 0.2 * results + waiting / resident);
}

double estimate_cooperative(const Tiling& tiling, const ProductShape& shape, const Traits& traits) {
  const double groups = static_cast<double>(tiling.tasks(shape)) * tiling.parts;
  const double rounds = std::ceil(groups / traits.compute_units);
  const double results = tiling.tile_rows * tiling.tile_columns;
  const double terms = (tiling.tile_rows + tiling.tile_columns) * tiling.chunk;
  const double sums = static_cast<double>(tiling.item_rows * tiling.item_columns) / tiling.lanes;
  const double resident = std::min(rounds, 32768 / (tiling.group_size() * (sums + 40) + terms / 2));
  const auto chunks = static_cast<double>(divide_up(tiling.part_depth(shape), tiling.chunk));
  const double waiting = 400 * chunks + 430 * std::max(results / 4 / tiling.group_size(), 1.0);
  return rounds * (0.05 * chunks * terms + 0.15 * results * tiling.slices + waiting / resident);
}

double estimate_direct(const Tiling& tiling, const ProductShape& shape, const Traits& traits) {
  const double items = static_cast<double>(tiling.tasks(shape)) * tiling.parts;
  const auto steps = static_cast<double>(divide_up(tiling.part_depth(shape), 4));
  const double sums = tiling.item_rows * tiling.item_columns;
  const double work =
      steps * (4 * sums + 8 * (weight_of_a(shape) * tiling.item_rows + tiling.item_columns)) +
      38 * sums;
  const double busy = items / traits.compute_units * work;
  // A CPU has no need of many work-items to hide its latency.
  const double time =
      traits.is_cpu ? busy : busy / kLanes + 380 * weight_of_a(shape) * steps + 70 * sums;
  const double unusual = tiling.direct_group == kDirectGroups[0] ? 1 : 1.2;
  return time * unusual * (tiling.reads_images == traits.prefers_images ? 1 : 1.3);
}

double estimate(const Tiling& tiling, const ProductShape& shape, const Traits& traits) {
  constexpr double kSecondLaunch = 14000;
  const double partial_sums = static_cast<double>(shape.results()) * tiling.parts;
  const double adding = tiling.parts == 1 ? 0
                                          : kSecondLaunch + partial_sums / traits.compute_units *
                                                                (traits.is_cpu ? 4 : 0.01);
  if (!tiling.is_tiled()) {
    return estimate_direct(tiling, shape, traits) + adding;
  }
  if (tiling.is_cooperative()) {
    return estimate_cooperative(tiling, shape, traits) + adding;
  }
  const double slowdown = traits.prefers_local_memory ? 1 : traits.is_cpu ? 100 * kLanes : 4;
  return estimate_tiled(tiling, shape, traits) * slowdown + adding;
}

}  // namespace

int Tiling::group_size() const {
  return is_tiled() ? tile_rows / item_rows * (tile_columns / item_columns) * slices * lanes
                    : direct_group;
}

int64_t Tiling::part_depth(const ProductShape& shape) const {
  return round_up(divide_up(shape.depth, parts), is_tiled() ? chunk : 16);
}

int64_t Tiling::tasks(const ProductShape& shape) const {
  return shape.batch() * divide_up(shape.rows, is_tiled() ? tile_rows : item_rows) *
         divide_up(shape.columns, is_tiled() ? tile_columns : item_columns);
}

std::string Tiling::name() const {
  using std::to_string;
  const std::string item = to_string(item_rows) + "x" + to_string(item_columns);
  const std::string kind = is_tiled()
                               ? (is_cooperative() ? "matrix_" : "tiled_") + to_string(tile_rows) +
                                     "x" + to_string(tile_columns) + "x" + to_string(chunk)
                           : reads_images ? "image"
                                          : "direct";
  return kind + "_" + item + "_g" + to_string(group_size()) +
         (parts == 1 ? "" : "_split" + to_string(parts));
}

std::vector<Tiling> rank_tilings(const ProductShape& shape, const Traits& traits,
                                 bool may_read_images, bool has_halves) {
  std::vector<std::pair<double, Tiling>> ranked;
  const auto offer = [&](Tiling tiling) {
    if (tiling.group_size() > static_cast<int64_t>(traits.max_group_size)) {
      return;
    }
    for (const int parts : kParts) {
      tiling.parts = parts;
      // Splitting is for products with few results and long sums, and leaves no part empty.
      constexpr int64_t kMostPartialSums = int64_t{1} << 22;
      if (parts == 1 || (shape.depth >= 64 * parts && shape.results() * parts <= kMostPartialSums &&
                         tiling.part_depth(shape) * (parts - 1) < shape.depth)) {
        ranked.emplace_back(estimate(tiling, shape, traits), tiling);
      }
    }
  };
  for (const Tiling& tiling : kTiled) {
    if (local_bytes(tiling) <= traits.local_bytes) {
      offer(tiling);
    }
  }
  for (Tiling tiling : kCooperative) {
    tiling.lanes = static_cast<int>(traits.matrix_lanes);
    if (has_halves && tiling.lanes != 0 && local_bytes(tiling) <= traits.local_bytes) {
      offer(tiling);
    }
  }
  for (Tiling tiling : kDirect) {
    for (const int group : kDirectGroups) {
      tiling.direct_group = group;
      for (const bool reads_images : {false, true}) {
        tiling.reads_images = reads_images;
        if (may_read_images || !reads_images) {
          offer(tiling);
        }
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Tiling>::first);
  std::vector<Tiling> tilings;
  tilings.reserve(ranked.size() + 1);
  for (const auto& [time, tiling] : ranked) {
    tilings.push_back(tiling);
  }
  tilings.push_back({.item_rows = 1, .item_columns = 4, .direct_group = kDirectGroups[0]});
  return tilings;
}

}  // namespace tenon::gpu

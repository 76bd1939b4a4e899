// Shares the lines of a tensor among teams: work-items of one group that combine their results.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <tenon/sdk/graph.hpp>

#include "dispatch.hpp"
#include "traits.hpp"

namespace tenon::gpu {

/// A tensor as [outer, length, inner].
struct AroundAxis {
  static AroundAxis of(const sdk::Value& value, size_t axis) {
    return {sdk::product(value.shape().first(axis)), value.extent(axis),
            sdk::product(value.shape().subspan(axis + 1))};
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// About how many work-items keep a device busy.
inline int64_t busy_items(const Traits& traits) {
  return int64_t{1024} * traits.compute_units;
}

class Teams {
 public:
  /// For `lines` of `loads` each, of which `neighbours` at a time lie side by side in memory.
  Teams(const Traits& traits, int64_t lines, int64_t loads, int64_t neighbours)
      : lines_(lines), is_interleaved_(neighbours > 1) {
    // Loads that are issued together should be adjacent: along the line, or else across lines.
    const int64_t most = kGroupSize / power_of_two(std::min<int64_t>(neighbours, 8));
    const int64_t least = is_interleaved_ ? 1 : 16;
    const int64_t wanted = std::max(divide_up(busy_items(traits), lines), divide_up(loads, 64));
    size_ = power_of_two(std::min(loads, std::clamp(wanted, least, most)));
  }

  int64_t size() const { return size_; }

  /// A dispatch with its first arguments, which are the teams' shape and the lines. In a
  /// smaller group than this asks for, teams shrink and the last work-items have no line.
  Dispatch dispatch(Kernel kernel) const {
    Dispatch result = Dispatch::per_item(std::move(kernel), lines_ * size_, kGroupSize);
    result.ints({size_, is_interleaved_ ? 1 : 0}).integer(lines_);
    return result;
  }

 private:
  static constexpr uint32_t kGroupSize = 256;  ///< The kernels have local memory for no more.

  static int64_t power_of_two(int64_t least) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
  }

  int64_t lines_;
  bool is_interleaved_;
  int64_t size_;
};

}  // namespace tenon::gpu

#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "region.hpp"

namespace tenon::vulkan {

/// What the dispatches since the last barrier read and write.
class Hazards {
 public:
  /// Notes the next dispatch. Returns whether it needs a barrier before it: because it reads what
  /// one of the others writes, or writes what one of them uses.
  bool admit(std::span<const Region> inputs, const Region& output) {
    const auto is_among = [](const Region& region, const std::vector<Region>& regions) {
      return std::ranges::any_of(regions,
                                 [&](const Region& each) { return each.overlaps(region); });
    };
    const bool depends =
        is_among(output, read_) || is_among(output, written_) ||
        std::ranges::any_of(inputs, [&](const Region& input) { return is_among(input, written_); });
    if (depends) {
      read_.clear();
      written_.clear();
    }
    read_.insert(read_.end(), inputs.begin(), inputs.end());
    written_.push_back(output);
    return depends;
  }

 private:
  std::vector<Region> read_;
  std::vector<Region> written_;
};

}  // namespace tenon::vulkan

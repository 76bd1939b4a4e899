#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <tenon/plugin.h>

namespace tenon::core {

struct MemoryPlan {
  std::vector<uint64_t> offsets;  ///< Multiples of TENON_ALIGNMENT.
  uint64_t bytes = 0;
};

/// Places blocks in one arena such that those in use at the same step do not overlap.
MemoryPlan plan_memory(std::span<const tenon_lifetime> requested);

}  // namespace tenon::core

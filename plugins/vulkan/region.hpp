#pragma once

#include <cstdint>

#include "api.hpp"

namespace tenon::vulkan {

/// Bytes of device memory. One without any stands for an absent operand.
struct Region {
  Region part(uint64_t first, uint64_t length) const { return {buffer, offset + first, length}; }

  bool overlaps(const Region& other) const {
    return buffer == other.buffer && offset < other.offset + other.bytes &&
           other.offset < offset + bytes;
  }

  VkBuffer buffer{};
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

}  // namespace tenon::vulkan

#pragma once

#include <cstdint>
#include <vector>

#include "commands.hpp"

namespace tenon::vulkan {

/// Readings of the device's clock between commands.
class Timestamps {
 public:
  /// Makes room for `most` in commands that are being recorded, and takes the first. The device
  /// must have a clock.
  Timestamps(const Queue& queue, Commands& commands, uint32_t most);

  /// Takes one when all earlier commands have ended.
  void mark();

  /// In nanoseconds since the first, once the commands have run.
  std::vector<uint64_t> read() const;

 private:
  const Queue& queue_;
  VkCommandBuffer commands_;
  Owned<VkQueryPool> pool_;
  uint32_t count_ = 0;
};

}  // namespace tenon::vulkan

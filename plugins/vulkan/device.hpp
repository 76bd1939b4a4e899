#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api.hpp"
#include "traits.hpp"

namespace tenon::vulkan {

struct Device {
  VkPhysicalDevice handle = nullptr;
  std::string name;
  std::string driver;
  gpu::Traits traits;
  VkPhysicalDeviceLimits limits{};
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;  ///< 0 if the queue has no clock.
  uint32_t subgroup_size = 0;   ///< 0 unless subgroups can be made full, and can shuffle.
  bool has_unified_memory = false;
  bool can_keep_special_floats = false;  ///< A shader may ask for NaN, infinities and -0.
};

/// Those that can run the shaders: GPUs with their own memory, other GPUs, and then CPUs. Throws
/// Error if there is none.
std::vector<Device> find_devices();

}  // namespace tenon::vulkan

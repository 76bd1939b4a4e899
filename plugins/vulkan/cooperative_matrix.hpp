// The structures of VK_KHR_cooperative_matrix, which Debian 12's headers predate.
#pragma once

#include "api.hpp"

namespace tenon::vulkan {

inline constexpr const char* kMatrixExtension = "VK_KHR_cooperative_matrix";

/// VkPhysicalDeviceCooperativeMatrixFeaturesKHR
struct MatrixFeatures {
  uint32_t type = 1000506000;
  void* pNext = nullptr;
  VkBool32 has_matrices = VK_FALSE;
  VkBool32 checks_bounds = VK_FALSE;
};

/// VkCooperativeMatrixPropertiesKHR
struct MatrixShape {
  static constexpr uint32_t kFloat16 = 0;
  static constexpr uint32_t kFloat32 = 1;
  static constexpr uint32_t kSubgroup = 3;

  uint32_t type = 1000506001;
  void* pNext = nullptr;
  uint32_t rows = 0;
  uint32_t columns = 0;
  uint32_t depth = 0;
  uint32_t a_type = 0;
  uint32_t b_type = 0;
  uint32_t sum_type = 0;
  uint32_t result_type = 0;
  VkBool32 saturates = VK_FALSE;
  uint32_t scope = 0;
};

using ListMatrixShapes = VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t*, MatrixShape*);

}  // namespace tenon::vulkan

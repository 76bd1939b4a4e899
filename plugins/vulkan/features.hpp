#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "api.hpp"
#include "cooperative_matrix.hpp"

namespace tenon::vulkan {

/// Puts a structure at the head of a chain.
template <typename Structure>
void link(void*& chain, Structure& structure) {
  structure.pNext = std::exchange(chain, &structure);
}

/// The optional features that a device has and that shaders use, in the form that enables them.
class Features {
 public:
  explicit Features(VkPhysicalDevice device);
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  bool offers(std::string_view extension) const;

  bool has_halves() const { return halves_.shaderFloat16 != VK_FALSE; }
  bool has_dot_products() const { return dots_.shaderIntegerDotProduct != VK_FALSE; }
  bool has_full_subgroups() const { return subgroups_.computeFullSubgroups != VK_FALSE; }

  /// Whether a subgroup can multiply 16 by 16 matrices of float16 into sums of float32.
  bool has_matrices() const { return has_matrices_; }

  /// For VkDeviceCreateInfo.
  const void* chain() const { return chain_; }
  std::span<const char* const> extensions() const { return enabled_; }

 private:
  bool enable(const char* extension);

  std::vector<VkExtensionProperties> offered_;
  std::vector<const char*> enabled_;
  void* chain_ = nullptr;
  VkPhysicalDeviceShaderFloat16Int8FeaturesKHR halves_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR};
  VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR dots_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
  VkPhysicalDeviceVulkanMemoryModelFeaturesKHR memory_model_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR};
  MatrixFeatures matrices_;
  bool has_matrices_ = false;
};

}  // namespace tenon::vulkan

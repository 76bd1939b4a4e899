#include "features.hpp"

#include <algorithm>

namespace tenon::vulkan {
namespace {

bool has_matrix_shape(VkPhysicalDevice device) {
  // A loader that does not know the extension passes this on to the driver.
  const auto list = reinterpret_cast<ListMatrixShapes>(
      vk().GetInstanceProcAddr(vk().instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (list == nullptr) {
    return false;
  }
  const auto shapes = enumerate<MatrixShape>(
      [&](uint32_t* count, MatrixShape* items) { list(device, count, items); });
  return std::ranges::any_of(shapes, [](const MatrixShape& shape) {
    return shape.rows == 16 && shape.columns == 16 && shape.depth == 16 &&
           shape.a_type == MatrixShape::kFloat16 && shape.b_type == MatrixShape::kFloat16 &&
           shape.sum_type == MatrixShape::kFloat32 && shape.result_type == MatrixShape::kFloat32 &&
           shape.saturates == VK_FALSE && shape.scope == MatrixShape::kSubgroup;
  });
}

}  // namespace

Features::Features(VkPhysicalDevice device)
    : offered_(enumerate<VkExtensionProperties>([&](uint32_t* count, VkExtensionProperties* items) {
        check(vk().EnumerateDeviceExtensionProperties(device, nullptr, count, items),
              "list a device's extensions");
      })) {
  enable(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  if (enable(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) {
    link(chain_, halves_);
  }
  if (enable(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) {
    link(chain_, dots_);
  }
  if (enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
    link(chain_, subgroups_);
  }
  if (offers(kMatrixExtension) && enable(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME)) {
    enable(kMatrixExtension);
    link(chain_, memory_model_);
    link(chain_, matrices_);
  }
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, chain_};
  vk().GetPhysicalDeviceFeatures2(device, &features);
  matrices_.checks_bounds = VK_FALSE;
  has_matrices_ = matrices_.has_matrices != VK_FALSE &&
                  memory_model_.vulkanMemoryModel != VK_FALSE && has_matrix_shape(device);
}

bool Features::offers(std::string_view extension) const {
  return std::ranges::any_of(
      offered_, [&](const VkExtensionProperties& each) { return each.extensionName == extension; });
}

bool Features::enable(const char* extension) {
  const bool is_offered = offers(extension);
  if (is_offered) {
    enabled_.push_back(extension);
  }
  return is_offered;
}

}  // namespace tenon::vulkan

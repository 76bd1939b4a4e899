#include "device.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "features.hpp"
#include "shaders.hpp"

namespace tenon::vulkan {
namespace {

/// The float products bind this many.
constexpr uint32_t kFewestBuffers = 8;

/// What a device of Vulkan 1.1 tells of itself. Those of an extension that it lacks stay zeros.
struct Properties {
  Properties(VkPhysicalDevice device, const Features& features) {
    link(all.pNext, subgroups);
    link(all.pNext, allocations);
    if (features.offers(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) {
      link(all.pNext, driver);
    }
    if (features.offers(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) {
      link(all.pNext, floats);
    }
    if (features.offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
      link(all.pNext, nvidia);
    }
    if (features.offers(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) {
      link(all.pNext, amd);
    }
    vk().GetPhysicalDeviceProperties2(device, &all);
  }

  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceDriverPropertiesKHR driver{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR};
  VkPhysicalDeviceFloatControlsPropertiesKHR floats{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES_KHR};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
};

/// Only extensions of vendors tell, so for other GPUs this is a guess.
uint32_t count_compute_units(const Properties& properties) {
  const auto& amd = properties.amd;
  const uint32_t stated = properties.nvidia.shaderSMCount + amd.shaderEngineCount *
                                                                amd.shaderArraysPerEngineCount *
                                                                amd.computeUnitsPerShaderArray;
  const VkPhysicalDeviceType type = properties.all.properties.deviceType;
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) {
    return std::max(1U, std::thread::hardware_concurrency());
  }
  return stated != 0 ? stated : type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 24 : 4;
}

uint32_t usable_subgroup_size(const Properties& properties, const Features& features) {
  const auto& subgroups = properties.subgroups;
  const bool shuffles = (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                        (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  return shuffles && features.has_full_subgroups() ? subgroups.subgroupSize : 0;
}

gpu::Traits find_traits(const Properties& properties, const Features& features) {
  constexpr uint32_t kAmd = 0x1002;
  constexpr uint32_t kNvidia = 0x10DE;
  constexpr uint32_t kIntel = 0x8086;
  const VkPhysicalDeviceProperties& device = properties.all.properties;
  const VkPhysicalDeviceLimits& limits = device.limits;

  gpu::Traits traits;
  traits.compute_units = count_compute_units(properties);
  traits.max_group_size =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  traits.local_bytes = limits.maxComputeSharedMemorySize;
  traits.max_workspace_bytes =
      std::min<uint64_t>(properties.allocations.maxMemoryAllocationSize, UINT32_MAX) / 256 * 256;
  traits.max_buffer_bytes =
      std::min<uint64_t>(limits.maxStorageBufferRange / 16 * 16, traits.max_workspace_bytes);
  traits.max_inputs = std::min(traits.max_inputs, limits.maxPerStageDescriptorStorageBuffers - 1);
  traits.is_cpu = device.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  // lavapipe against PoCL, on MobileNetV2. With such costs, placement does not try it in vain.
  traits.slowness = traits.is_cpu ? 20 : 1;
  traits.ends_long_loops = std::string_view(device.deviceName).starts_with("llvmpipe");
  traits.prefers_local_memory = device.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ||
                                device.vendorID == kAmd || device.vendorID == kNvidia ||
                                device.vendorID == kIntel;
  traits.has_half_arithmetic = features.has_halves();
  traits.dot_product =
      features.has_dot_products() ? gpu::DotProduct::Khronos : gpu::DotProduct::None;
  // With other sizes, a group's loads would not divide some of the tiles.
  const uint32_t lanes = usable_subgroup_size(properties, features);
  if (features.has_matrices() && find_shader("gemm_matrix") != nullptr && lanes >= 16 &&
      lanes <= 64) {
    traits.matrix_lanes = lanes;
  }
  return traits;
}

/// The cache's keys include it, and pipelines of another pipelineCacheUUID are of no use.
std::string name_driver(const Properties& properties) {
  const VkPhysicalDeviceProperties& device = properties.all.properties;
  uint32_t mark = device.driverVersion;
  for (const uint8_t byte : device.pipelineCacheUUID) {
    mark = mark * 31 + byte;
  }
  std::string text = "Vulkan " + std::to_string(VK_API_VERSION_MAJOR(device.apiVersion)) + "." +
                     std::to_string(VK_API_VERSION_MINOR(device.apiVersion)) + ", ";
  if (properties.driver.driverName[0] != '\0') {
    text.append(properties.driver.driverName).append(" ");
    text.append(properties.driver.driverInfo).append(", ");
  }
  return text + "build " + std::to_string(mark);
}

/// Throws Error, with the reason, for a device that cannot run the shaders.
Device describe(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties basics{};
  vk().GetPhysicalDeviceProperties(handle, &basics);
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) {
      throw Error(TENON_UNSUPPORTED, std::string(basics.deviceName) + " " + otherwise);
    }
  };
  require(basics.apiVersion >= VK_API_VERSION_1_1, "has only Vulkan 1.0");
  require(basics.limits.maxPerStageDescriptorStorageBuffers >= kFewestBuffers,
          "gives a shader fewer than 8 buffers");
  require(basics.limits.minStorageBufferOffsetAlignment <= TENON_ALIGNMENT,
          "cannot bind a buffer at every multiple of 64 bytes");
  const auto families =
      enumerate<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
        vk().GetPhysicalDeviceQueueFamilyProperties(handle, count, items);
      });
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  require(family != families.end(), "has no queue for computing");

  const Features features(handle);
  const Properties properties(handle, features);
  return {handle,
          basics.deviceName,
          name_driver(properties),
          find_traits(properties, features),
          basics.limits,
          static_cast<uint32_t>(family - families.begin()),
          family->timestampValidBits,
          usable_subgroup_size(properties, features),
          basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
              basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
          properties.floats.shaderSignedZeroInfNanPreserveFloat32 != VK_FALSE};
}

}  // namespace

std::vector<Device> find_devices() {
  const auto handles = enumerate<VkPhysicalDevice>([](uint32_t* count, VkPhysicalDevice* items) {
    // This is how the loader says that no driver found a device.
    if (const VkResult result = vk().EnumeratePhysicalDevices(vk().instance, count, items);
        result != VK_ERROR_INITIALIZATION_FAILED) {
      check(result, "list the devices");
    }
  });
  std::vector<Device> devices;
  std::string reasons;
  for (VkPhysicalDevice handle : handles) {
    try {
      devices.push_back(describe(handle));
    } catch (const Error& error) {
      reasons.append(error.what()).append("; ");
    }
  }
  if (devices.empty()) {
    throw Error(TENON_UNSUPPORTED, (reasons.empty() ? "there is no Vulkan device; " : reasons) +
                                       "install or update the GPU's Vulkan driver");
  }
  std::ranges::stable_sort(devices, {}, [](const Device& device) {
    return std::pair(device.traits.is_cpu, device.has_unified_memory);
  });
  return devices;
}

}  // namespace tenon::vulkan

// The Vulkan 1.1 calls of this machine's loader.
#pragma once

#include <cstdint>
#include <vector>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <tenon/sdk/error.hpp>

#define TENON_VULKAN_CALLS(CALL)               \
  CALL(AllocateCommandBuffers)                 \
  CALL(AllocateDescriptorSets)                 \
  CALL(AllocateMemory)                         \
  CALL(BeginCommandBuffer)                     \
  CALL(BindBufferMemory)                       \
  CALL(CmdBindDescriptorSets)                  \
  CALL(CmdBindPipeline)                        \
  CALL(CmdCopyBuffer)                          \
  CALL(CmdDispatch)                            \
  CALL(CmdPipelineBarrier)                     \
  CALL(CmdPushConstants)                       \
  CALL(CmdResetQueryPool)                      \
  CALL(CmdWriteTimestamp)                      \
  CALL(CreateBuffer)                           \
  CALL(CreateCommandPool)                      \
  CALL(CreateComputePipelines)                 \
  CALL(CreateDescriptorPool)                   \
  CALL(CreateDescriptorSetLayout)              \
  CALL(CreateDevice)                           \
  CALL(CreateFence)                            \
  CALL(CreatePipelineCache)                    \
  CALL(CreatePipelineLayout)                   \
  CALL(CreateQueryPool)                        \
  CALL(CreateShaderModule)                     \
  CALL(DestroyBuffer)                          \
  CALL(DestroyCommandPool)                     \
  CALL(DestroyDescriptorPool)                  \
  CALL(DestroyDescriptorSetLayout)             \
  CALL(DestroyDevice)                          \
  CALL(DestroyFence)                           \
  CALL(DestroyPipeline)                        \
  CALL(DestroyPipelineCache)                   \
  CALL(DestroyPipelineLayout)                  \
  CALL(DestroyQueryPool)                       \
  CALL(DestroyShaderModule)                    \
  CALL(EndCommandBuffer)                       \
  CALL(EnumerateDeviceExtensionProperties)     \
  CALL(EnumeratePhysicalDevices)               \
  CALL(FreeMemory)                             \
  CALL(GetBufferMemoryRequirements)            \
  CALL(GetDeviceQueue)                         \
  CALL(GetFenceStatus)                         \
  CALL(GetPhysicalDeviceFeatures2)             \
  CALL(GetPhysicalDeviceMemoryProperties)      \
  CALL(GetPhysicalDeviceProperties)            \
  CALL(GetPhysicalDeviceProperties2)           \
  CALL(GetPhysicalDeviceQueueFamilyProperties) \
  CALL(GetPipelineCacheData)                   \
  CALL(GetQueryPoolResults)                    \
  CALL(MapMemory)                              \
  CALL(QueueSubmit)                            \
  CALL(ResetCommandPool)                       \
  CALL(ResetFences)                            \
  CALL(UpdateDescriptorSets)                   \
  CALL(WaitForFences)

namespace tenon::vulkan {

struct Api {
  VkInstance instance = nullptr;
  PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member.
#define TENON_DECLARE_CALL(name) PFN_vk##name name = nullptr;
  TENON_VULKAN_CALLS(TENON_DECLARE_CALL)
#undef TENON_DECLARE_CALL
};

/// The first call that succeeds opens the loader and makes an instance. Both last as long as the
/// process, since drivers leave threads running. Throws Error, with the remedy, if it cannot.
const Api& vk();

/// Throws Error if `result` is an error. `action` completes "cannot ...".
void check(VkResult result, const char* action);

/// The calls that fill a list are asked for its length first.
template <typename T, typename Fill>
std::vector<T> enumerate(const Fill& fill, const T& blank = {}) {
  uint32_t count = 0;
  fill(&count, nullptr);
  std::vector<T> items(count, blank);
  fill(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace tenon::vulkan

// A libvulkan.so.1 that stands before the real loader. It turns on the validation layers with their
// synchronisation checks, and these variables make it do more:
//
//   TENON_PROXY_LOG=FILE             where findings are appended
//   TENON_PROXY=WORD,...             see `is_on`
//   TENON_PROXY_FAIL=CALL:N:RESULT   the Nth call of that name, from 1, gives the VkResult
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <type_traits>

#include <dlfcn.h>

#include "plugins/vulkan/api.hpp"

namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// `discrete` makes the device a GPU with its own memory. `least` leaves it no extension and no
/// clock, and the least limits that the plugin takes. `trace` logs each call, and `unordered` drops
/// every barrier.
bool is_on(std::string_view word) {
  return setting("TENON_PROXY").find(word) != std::string_view::npos;
}

void log(const std::string& line) {
  std::ofstream(std::string(setting("TENON_PROXY_LOG")), std::ios::app) << line + "\n";
}

PFN_vkVoidFunction find_real(VkInstance instance, const char* name) {
  static const auto kFind = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(TENON_REAL_LOADER, RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr"));
  return kFind(instance, name);
}

VkResult injected_result(const std::string& name) {
  const std::string_view failure = setting("TENON_PROXY_FAIL");
  if (!failure.starts_with(name + ":")) {
    return VK_SUCCESS;
  }
  static std::atomic<int> calls = 0;
  if (++calls != std::stoi(std::string(failure.substr(name.size() + 1)))) {
    return VK_SUCCESS;
  }
  log("failed " + name);
  return static_cast<VkResult>(std::stoi(std::string(failure.substr(failure.rfind(':') + 1))));
}

// These change what a call has returned.

void disguise(const auto&... /*arguments*/) {}

void disguise(VkPhysicalDevice /*device*/, VkPhysicalDeviceProperties* properties) {
  if (is_on("discrete")) {
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  }
  if (is_on("least")) {
    VkPhysicalDeviceLimits& limits = properties->limits;
    limits.maxComputeWorkGroupInvocations = 128;
    limits.maxComputeSharedMemorySize = 16384;
    limits.maxPerStageDescriptorStorageBuffers = 8;
    // Vulkan's least is 65,535, which only large tensors exceed.
    limits.maxComputeWorkGroupCount[0] = 3;
  }
}

void disguise(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  disguise(device, &properties->properties);
}

void disguise(VkPhysicalDevice /*device*/, const char* /*layer*/, uint32_t* count,
              VkExtensionProperties* /*extensions*/) {
  *count = is_on("least") ? 0 : *count;
}

void disguise(VkPhysicalDevice /*device*/, uint32_t* /*count*/, VkQueueFamilyProperties* families) {
  if (families != nullptr && is_on("least")) {
    families->timestampValidBits = 0;
  }
}

/// `Tag` tells calls of the same type apart.
template <typename Tag, typename Function>
struct Hook;

template <typename Tag, typename Result, typename... Arguments>
struct Hook<Tag, Result(VKAPI_PTR*)(Arguments...)> {
  static inline Result(VKAPI_PTR* real)(Arguments...);
  static inline std::string_view name;

  static Result VKAPI_CALL call(Arguments... arguments) {
    if (is_on("trace")) {
      log("called " + std::string(name));
    }
    if constexpr (std::is_same_v<Result, VkResult>) {
      const VkResult injected = injected_result(std::string(name));
      // The work of a lost device has ended by the time that a wait says so.
      if (injected != VK_SUCCESS && name != "vkWaitForFences") {
        return injected;
      }
      const VkResult result = real(arguments...);
      disguise(arguments...);
      return injected != VK_SUCCESS ? injected : result;
    } else if (name != "vkCmdPipelineBarrier" || !is_on("unordered")) {
      real(arguments...);
      disguise(arguments...);
    }
  }

  static PFN_vkVoidFunction install(std::string_view its_name, PFN_vkVoidFunction function) {
    name = its_name;
    real = reinterpret_cast<decltype(real)>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};

VkBool32 VKAPI_CALL note_finding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                 VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                 const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  const char* name = data->pMessageIdName != nullptr ? data->pMessageIdName : "";
  log(std::string("finding ") + name + ": " + data->pMessage);
  return VK_FALSE;
}

VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo* wanted,
                                    const VkAllocationCallbacks* allocator, VkInstance* instance) {
  if (const VkResult injected = injected_result("vkCreateInstance"); injected != VK_SUCCESS) {
    return injected;
  }
  // Newer layers follow what shaders read and write only if they are asked to.
  setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 0);
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                              VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronization};
  VkInstanceCreateInfo info = *wanted;
  info.pNext = &features;
  info.enabledLayerCount = 1;
  info.ppEnabledLayerNames = &layer;
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  const auto create =
      reinterpret_cast<PFN_vkCreateInstance>(find_real(nullptr, "vkCreateInstance"));
  if (const VkResult result = create(&info, allocator, instance); result != VK_SUCCESS) {
    return result;
  }

  const VkDebugUtilsMessengerCreateInfoEXT listener{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = note_finding};
  const auto listen = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      find_real(*instance, "vkCreateDebugUtilsMessengerEXT"));
  VkDebugUtilsMessengerEXT messenger{};
  log("validating");
  return listen(*instance, &listener, nullptr, &messenger);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) PFN_vkVoidFunction VKAPI_CALL
vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  if (std::string_view(name) == "vkCreateInstance") {
    return reinterpret_cast<PFN_vkVoidFunction>(create_instance);
  }
  const PFN_vkVoidFunction real = find_real(instance, name);
#define TENON_HOOK_CALL(call)                                          \
  if (real != nullptr && std::string_view(name) == "vk" #call) {       \
    return Hook<struct call, PFN_vk##call>::install("vk" #call, real); \
  }
  TENON_VULKAN_CALLS(TENON_HOOK_CALL)
#undef TENON_HOOK_CALL
  return real;
}

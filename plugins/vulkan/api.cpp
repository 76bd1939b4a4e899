#include "api.hpp"

#include <memory>
#include <string>
#include <utility>

#include <dlfcn.h>

namespace tenon::vulkan {
namespace {

using Loader = std::unique_ptr<void, int (*)(void*)>;

constexpr const char* kEntry = "vkGetInstanceProcAddr";

Loader open_loader() {
  // Android's has no version in its name.
  for (const char* name : {"libvulkan.so.1", "libvulkan.so"}) {
    Loader loader(dlopen(name, RTLD_NOW | RTLD_LOCAL), dlclose);
    if (loader && dlsym(loader.get(), kEntry) != nullptr) {
      return loader;
    }
  }
  throw Error(TENON_UNSUPPORTED,
              "no Vulkan loader (libvulkan.so.1) was found; install it and the GPU's driver");
}

Api open_instance() {
  Loader loader = open_loader();
  Api api;
  api.GetInstanceProcAddr =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader.get(), kEntry));
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(api.GetInstanceProcAddr(api.instance, name));
    if (function == nullptr) {
      throw Error(TENON_UNSUPPORTED, std::string("the Vulkan loader lacks ") + name +
                                         "; the plugin needs Vulkan 1.1, or Android 9");
    }
  };
  // A loader for Vulkan 1.0 lacks this.
  PFN_vkEnumerateInstanceVersion enumerate_version = nullptr;
  bind(enumerate_version, "vkEnumerateInstanceVersion");
  PFN_vkCreateInstance create_instance = nullptr;
  bind(create_instance, "vkCreateInstance");

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Tenon",
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  const VkResult result = create_instance(&info, nullptr, &api.instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    throw Error(TENON_UNSUPPORTED, "the Vulkan loader finds no driver; install the GPU's");
  }
  check(result, "start Vulkan");
  [[maybe_unused]] void* const kept_open = loader.release();
#define TENON_BIND_CALL(name) bind(api.name, "vk" #name);
  TENON_VULKAN_CALLS(TENON_BIND_CALL)
#undef TENON_BIND_CALL
  return api;
}

std::pair<tenon_status, const char*> explain(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      return {TENON_OUT_OF_MEMORY, "there is not enough memory"};
    case VK_ERROR_DEVICE_LOST:
      return {TENON_DEVICE_LOST, "the device has stopped working"};
    default:
      return {TENON_FAILED, "the driver refuses"};
  }
}

}  // namespace

const Api& vk() {
  static const Api kApi = open_instance();
  return kApi;
}

void check(VkResult result, const char* action) {
  if (result < VK_SUCCESS) {
    const auto [status, cause] = explain(result);
    throw Error(status, std::string("cannot ") + action + ": " + cause + " (Vulkan error " +
                            std::to_string(result) + ")");
  }
}

}  // namespace tenon::vulkan

#include "queue.hpp"

#include <utility>

#include "features.hpp"

namespace tenon::vulkan {
namespace {

std::atomic<bool> has_begun_to_exit = false;

/// Statics are destroyed in reverse, so one that is made after the driver has started goes first.
struct ExitWatch {
  ~ExitWatch() { has_begun_to_exit = true; }
};

}  // namespace

bool is_exiting() {
  return has_begun_to_exit;
}

Queue::Queue(Device device) : device_(std::move(device)) {
  const Features features(device_.handle);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = device_.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = features.chain(),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(features.extensions().size()),
      .ppEnabledExtensionNames = features.extensions().data()};
  check(vk().CreateDevice(device_.handle, &info, nullptr, &handle_), "open the device");
  vk().GetDeviceQueue(handle_, device_.queue_family, 0, &queue_);
  static const ExitWatch kWatch;
}

Queue::~Queue() {
  if (!is_exiting()) {
    vk().DestroyDevice(handle_, nullptr);
  }
}

void Queue::check(VkResult result, const char* action) const {
  if (result == VK_ERROR_DEVICE_LOST) {
    is_lost_ = true;
  }
  vulkan::check(result, action);
}

void Queue::submit(VkCommandBuffer commands, VkFence fence) const {
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
  const std::lock_guard lock(submitting_);
  // A driver may go on accepting work that a lost device will not do.
  check(is_lost_ ? VK_ERROR_DEVICE_LOST : vk().QueueSubmit(queue_, 1, &info, fence),
        "start the device");
}

}  // namespace tenon::vulkan

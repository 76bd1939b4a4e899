#pragma once

#include <atomic>
#include <mutex>

#include "device.hpp"
#include "owned.hpp"

namespace tenon::vulkan {

/// A logical device with its one queue. Thread-safe.
class Queue {
 public:
  explicit Queue(Device device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  const Device& device() const { return device_; }
  VkDevice handle() const { return handle_; }
  bool is_lost() const { return is_lost_; }

  /// As vulkan::check, but it remembers a lost device.
  void check(VkResult result, const char* action) const;

  /// Calls one of the vkCreate functions.
  template <typename Info, typename Handle>
  Owned<Handle> create(const char* action,
                       VkResult(VKAPI_PTR* make)(VkDevice, const Info*,
                                                 const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const Info& info) const {
    Handle made{};
    check(make(handle_, &info, nullptr, &made), action);
    return {handle_, made, destroy};
  }

  void submit(VkCommandBuffer commands, VkFence fence) const;

 private:
  Device device_;
  VkDevice handle_ = nullptr;
  VkQueue queue_ = nullptr;
  mutable std::mutex submitting_;
  mutable std::atomic<bool> is_lost_ = false;
};

}  // namespace tenon::vulkan

#pragma once

#include <utility>

#include "api.hpp"

namespace tenon::vulkan {

/// Whether the process has begun to run the exit handlers of the driver. An app's static session
/// is destroyed after those, and the driver must then not be called. The system frees everything.
bool is_exiting();

/// An object of a device, which must outlive it.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }

  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }

  ~Owned() {
    if (handle_ != Handle{} && !is_exiting()) {
      destroy_(device_, handle_, nullptr);
    }
  }

  Handle get() const { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_{};
  Destroy destroy_ = nullptr;
};

}  // namespace tenon::vulkan

#pragma once

#include "queue.hpp"
#include "region.hpp"

namespace tenon::vulkan {

/// Who touches memory, on one side of a barrier.
struct Access {
  VkPipelineStageFlags stage;
  VkAccessFlags reads;
  VkAccessFlags writes;
};

inline constexpr Access kShaders{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                                 VK_ACCESS_SHADER_WRITE_BIT};
inline constexpr Access kCopies{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                                VK_ACCESS_TRANSFER_WRITE_BIT};
inline constexpr Access kHost{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0};

/// A command buffer that is recorded once and run any number of times, one run at a time. No
/// barrier is needed between two that the host has waited between.
class Commands {
 public:
  explicit Commands(const Queue& queue);

  VkCommandBuffer handle() const { return buffer_; }

  /// Forgets what was recorded.
  void begin();
  void barrier(const Access& before, const Access& after);
  void copy(const Region& from, const Region& to);

  /// The host may read what the commands wrote once it has waited.
  void end();

  void submit();
  void wait();

 private:
  const Queue& queue_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer buffer_ = nullptr;
  Owned<VkFence> fence_;
};

}  // namespace tenon::vulkan

#include "commands.hpp"

#include <chrono>
#include <thread>

namespace tenon::vulkan {

Commands::Commands(const Queue& queue)
    : queue_(queue),
      pool_(queue.create("make a command pool", vk().CreateCommandPool, vk().DestroyCommandPool,
                         {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                          .queueFamilyIndex = queue.device().queue_family})),
      fence_(queue.create("make a fence", vk().CreateFence, vk().DestroyFence,
                          {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO})) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                         .commandBufferCount = 1};
  queue.check(vk().AllocateCommandBuffers(queue.handle(), &info, &buffer_),
              "make a command buffer");
}

void Commands::begin() {
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  queue_.check(vk().ResetCommandPool(queue_.handle(), pool_.get(), 0), "record commands");
  queue_.check(vk().BeginCommandBuffer(buffer_, &info), "record commands");
}

void Commands::barrier(const Access& before, const Access& after) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = before.writes,
                               .dstAccessMask = after.reads | after.writes};
  vk().CmdPipelineBarrier(buffer_, before.stage, after.stage, 0, 1, &memory, 0, nullptr, 0,
                          nullptr);
}

void Commands::copy(const Region& from, const Region& to) {
  const VkBufferCopy span{from.offset, to.offset, from.bytes};
  vk().CmdCopyBuffer(buffer_, from.buffer, to.buffer, 1, &span);
}

void Commands::end() {
  barrier({kShaders.stage | kCopies.stage, 0, kShaders.writes | kCopies.writes}, kHost);
  queue_.check(vk().EndCommandBuffer(buffer_), "record commands");
}

void Commands::submit() {
  VkFence fence = fence_.get();
  queue_.check(vk().ResetFences(queue_.handle(), 1, &fence), "start the device");
  queue_.submit(buffer_, fence);
}

void Commands::wait() {
  constexpr const char* kAction = "finish the device's work";
  VkFence fence = fence_.get();
  // Being woken takes 0.1 to 0.2 ms, which matters to a short run. So the thread polls at first,
  // unless the GPU shares its power with the CPU.
  constexpr std::chrono::milliseconds kPolling(4);
  using Clock = std::chrono::steady_clock;
  VkResult status = VK_NOT_READY;
  if (!queue_.device().has_unified_memory) {
    const Clock::time_point end = Clock::now() + kPolling;
    while ((status = vk().GetFenceStatus(queue_.handle(), fence)) == VK_NOT_READY &&
           Clock::now() < end) {
      std::this_thread::yield();
    }
  }
  // The wait ends even on a device that hangs, which the driver then reports as lost.
  queue_.check(vk().WaitForFences(queue_.handle(), 1, &fence, VK_TRUE, UINT64_MAX), kAction);
  // The wait may succeed on a device whose loss another call has reported.
  const bool is_lost = status == VK_ERROR_DEVICE_LOST || queue_.is_lost();
  queue_.check(is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, kAction);
}

}  // namespace tenon::vulkan

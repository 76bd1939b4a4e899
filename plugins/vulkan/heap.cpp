#include "heap.hpp"

#include <algorithm>
#include <string>

#include "dispatch.hpp"

namespace tenon::vulkan {
namespace {

constexpr uint64_t kSmallestBlock = uint64_t{1} << 20;
constexpr uint64_t kLargestSharedBlock = uint64_t{32} << 20;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

struct MemoryType {
  uint32_t index;
  bool is_mapped;
};

/// Of two types that have the wanted properties, Vulkan lists the plainer or faster first.
MemoryType choose_type(const Device& device, Heap::Kind kind, uint32_t allowed) {
  VkPhysicalDeviceMemoryProperties memory{};
  vk().GetPhysicalDeviceMemoryProperties(device.handle, &memory);
  const bool is_for_host = kind == Heap::Kind::Host;
  const VkMemoryPropertyFlags best_for_device = kLocal | (device.has_unified_memory ? kMapped : 0);
  for (const auto wanted :
       {is_for_host ? kCached : best_for_device, is_for_host ? kMapped : kLocal}) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) {
        return {i, (wanted & kMapped) != 0};
      }
    }
  }
  throw Error(TENON_FAILED, "the device has no kind of memory for buffers");
}

auto find_gap(std::map<uint64_t, uint64_t>& gaps, uint64_t bytes) {
  return std::ranges::find_if(gaps, [&](const auto& gap) { return gap.second >= bytes; });
}

}  // namespace

Heap::Block Heap::make_block(uint64_t bytes) const {
  Block block{.bytes = bytes, .gaps = {{0, bytes}}};
  block.buffer = queue_.create(
      "make a buffer", vk().CreateBuffer, vk().DestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .size = bytes,
       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT});
  VkMemoryRequirements needs{};
  vk().GetBufferMemoryRequirements(queue_.handle(), block.buffer.get(), &needs);
  const MemoryType type = choose_type(queue_.device(), kind_, needs.memoryTypeBits);
  block.memory = queue_.create("allocate device memory", vk().AllocateMemory, vk().FreeMemory,
                               {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                .allocationSize = needs.size,
                                .memoryTypeIndex = type.index});
  queue_.check(vk().BindBufferMemory(queue_.handle(), block.buffer.get(), block.memory.get(), 0),
               "give a buffer its memory");
  if (type.is_mapped) {
    void* mapped = nullptr;
    queue_.check(vk().MapMemory(queue_.handle(), block.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped),
                 "map device memory");
    block.mapped = static_cast<std::byte*>(mapped);
  }
  return block;
}

/// Blocks grow with the heap, so that a small model takes little.
Heap::Block& Heap::block_with_room(uint64_t bytes) {
  uint64_t total = 0;
  for (Block& block : blocks_) {
    if (find_gap(block.gaps, bytes) != block.gaps.end()) {
      return block;
    }
    total += block.bytes;
  }
  blocks_.remove_if([](const Block& block) { return block.is_unused(); });
  const uint64_t usual = std::clamp(total, kSmallestBlock, kLargestSharedBlock);
  return blocks_.emplace_back(make_block(std::max(bytes, usual)));
}

Heap::Piece::Piece(Heap& heap, uint64_t bytes) : heap_(heap) {
  if (bytes > heap.queue_.device().traits.max_workspace_bytes) {
    throw Error(TENON_OUT_OF_MEMORY, "a buffer of " + std::to_string(bytes) +
                                         " bytes is larger than the device's largest");
  }
  bytes = gpu::round_up(std::max<int64_t>(bytes, 1), kAlignment);
  const std::lock_guard lock(heap.mutex_);
  block_ = &heap.block_with_room(bytes);
  const auto gap = find_gap(block_->gaps, bytes);
  gap->second -= bytes;
  region_ = {block_->buffer.get(), gap->first + gap->second, bytes};
  if (gap->second == 0) {
    block_->gaps.erase(gap);
  }
}

Heap::Piece::~Piece() {
  const std::lock_guard lock(heap_.mutex_);
  std::map<uint64_t, uint64_t>& gaps = block_->gaps;
  const auto join_next = [&](auto gap) {
    if (const auto next = gaps.find(gap->first + gap->second); next != gaps.end()) {
      gap->second += next->second;
      gaps.erase(next);
    }
  };
  const auto gap = gaps.emplace(region_.offset, region_.bytes).first;
  join_next(gap);
  if (gap != gaps.begin()) {
    join_next(std::prev(gap));
  }
  // One unused block stays, for a model whose sizes change in every run.
  if (block_->is_unused()) {
    heap_.blocks_.remove_if([kept = block_](const Block& block) {
      return block.is_unused() && (&block != kept || block.bytes > kLargestSharedBlock);
    });
  }
}

std::byte* Heap::Piece::mapped() const {
  return block_->mapped != nullptr ? block_->mapped + region_.offset : nullptr;
}

}  // namespace tenon::vulkan

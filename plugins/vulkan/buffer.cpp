#include "buffer.hpp"

#include <atomic>
#include <cstring>
#include <utility>

namespace tenon::vulkan {

Buffer::Buffer(std::shared_ptr<Context> context, uint64_t bytes, Heap::Kind kind)
    : context_(std::move(context)), piece_(context_->heap(kind), bytes) {
  static std::atomic<uint64_t> made = 0;
  serial_ = ++made;
}

void Buffer::write(uint64_t offset, const void* source, uint64_t bytes) const {
  if (bytes == 0) {
    return;
  }
  if (mapped() != nullptr) {
    std::memcpy(mapped() + offset, source, bytes);
  } else {
    context_->upload(static_cast<const std::byte*>(source), region().part(offset, bytes));
  }
}

void Buffer::read(uint64_t offset, void* destination, uint64_t bytes) const {
  if (bytes == 0) {
    return;
  }
  // A lost device's memory can still be read, but may hold anything.
  check(context_->queue().is_lost() ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, "copy from the device");
  if (mapped() != nullptr) {
    std::memcpy(destination, mapped() + offset, bytes);
  } else {
    context_->download(region().part(offset, bytes), static_cast<std::byte*>(destination));
  }
}

std::vector<Region> place_constants(std::span<const gpu::Storage> storage) {
  std::vector<Region> regions(storage.size());
  for (size_t slot = 0; slot < storage.size(); ++slot) {
    if (const auto& [kind, bytes, position, buffer] = storage[slot];
        kind == gpu::Storage::Kind::Constant) {
      regions[slot] = Buffer::of(buffer).region().part(position, bytes);
    }
  }
  return regions;
}

}  // namespace tenon::vulkan

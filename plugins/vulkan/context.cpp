#include "context.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace tenon::vulkan {
namespace {

/// A longer copy goes through the host's memory in pieces.
constexpr uint64_t kMostStagedBytes = uint64_t{8} << 20;

}  // namespace

std::shared_ptr<Context> Context::of(const Device& device) {
  static std::mutex mutex;
  static std::map<VkPhysicalDevice, std::weak_ptr<Context>> contexts;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Context>& known = contexts[device.handle];
  std::shared_ptr<Context> context = known.lock();
  if (!context || context->queue().is_lost()) {
    context = std::make_shared<Context>(device);
    known = context;
  }
  return context;
}

void Context::copy_and_wait(const Region& from, const Region& to) {
  const std::lock_guard lock(copying_);
  copies_.begin();
  copies_.copy(from, to);
  copies_.end();
  copies_.submit();
  copies_.wait();
}

void Context::upload(const std::byte* source, const Region& target) {
  const Heap::Piece staging(host_heap_, std::min(target.bytes, kMostStagedBytes));
  for (uint64_t done = 0; done < target.bytes; done += kMostStagedBytes) {
    const uint64_t bytes = std::min(target.bytes - done, kMostStagedBytes);
    std::memcpy(staging.mapped(), source + done, bytes);
    copy_and_wait(staging.region().part(0, bytes), target.part(done, bytes));
  }
}

void Context::download(const Region& source, std::byte* target) {
  const Heap::Piece staging(host_heap_, std::min(source.bytes, kMostStagedBytes));
  for (uint64_t done = 0; done < source.bytes; done += kMostStagedBytes) {
    const uint64_t bytes = std::min(source.bytes - done, kMostStagedBytes);
    copy_and_wait(source.part(done, bytes), staging.region());
    std::memcpy(target + done, staging.mapped(), bytes);
  }
}

}  // namespace tenon::vulkan

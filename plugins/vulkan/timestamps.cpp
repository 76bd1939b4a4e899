#include "timestamps.hpp"

namespace tenon::vulkan {

Timestamps::Timestamps(const Queue& queue, Commands& commands, uint32_t most)
    : queue_(queue),
      commands_(commands.handle()),
      pool_(queue.create("make timestamps", vk().CreateQueryPool, vk().DestroyQueryPool,
                         {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                          .queryType = VK_QUERY_TYPE_TIMESTAMP,
                          .queryCount = most})) {
  vk().CmdResetQueryPool(commands_, pool_.get(), 0, most);
  mark();
}

void Timestamps::mark() {
  vk().CmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), count_++);
}

std::vector<uint64_t> Timestamps::read() const {
  std::vector<uint64_t> times(count_);
  queue_.check(vk().GetQueryPoolResults(queue_.handle(), pool_.get(), 0, count_,
                                        count_ * sizeof(uint64_t), times.data(), sizeof(uint64_t),
                                        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
               "read the device's clock");
  const Device& device = queue_.device();
  const uint64_t first = times.front();
  for (uint64_t& time : times) {
    // The counter may have wrapped.
    const uint64_t ticks = (time - first) & (~uint64_t{0} >> (64 - device.timestamp_bits));
    time = static_cast<uint64_t>(static_cast<double>(ticks) * device.limits.timestampPeriod);
  }
  return times;
}

}  // namespace tenon::vulkan

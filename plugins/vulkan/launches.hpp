#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "library.hpp"
#include "timestamps.hpp"

namespace tenon::vulkan {

/// A sequence of dispatches with their pipelines, and their arguments in device memory.
class Launches {
 public:
  /// The dispatches must have been prepared, and they and the library must outlive it.
  Launches(const std::shared_ptr<Context>& context, const Library& library,
           const std::vector<const gpu::Dispatch*>& dispatches);

  size_t size() const { return launches_.size(); }

  /// Records them with barriers where they depend on each other. `regions` is by slot. With
  /// `timestamps`, each waits for the one before, and is followed by a mark. The commands need the
  /// pool that this returns.
  Owned<VkDescriptorPool> record(Commands& commands, std::span<const Region> regions,
                                 Timestamps* timestamps) const;

  /// After a run, the first that set its status, if any. All are cleared.
  std::optional<size_t> take_failure() const;

 private:
  struct Launch {
    const gpu::Dispatch* dispatch;
    const Pipeline* pipeline;
    Region status = {};
  };

  VkDescriptorSet bind(VkDescriptorPool pool, size_t launch, std::span<const Region> inputs,
                       const Region& output) const;
  void dispatch(Commands& commands, const Launch& launch, VkDescriptorSet set) const;

  const Queue& queue_;
  std::vector<Launch> launches_;
  std::vector<size_t> fallible_;
  Buffer arguments_;
  /// A word for each launch that can fail, so that it depends on no other. Only a failure writes.
  std::optional<Buffer> statuses_;
};

}  // namespace tenon::vulkan

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <tenon/sdk/host.hpp>

#include "queue.hpp"
#include "signature.hpp"

namespace tenon::vulkan {

struct Layout {
  uint32_t bindings;  ///< A bit for each.
  Owned<VkDescriptorSetLayout> set;
  Owned<VkPipelineLayout> handle;
};

struct Pipeline {
  const Layout* layout = nullptr;  ///< Null if the driver cannot build it.
  Owned<VkPipeline> handle;
};

/// One backend's pipelines. Backends do not share them, so that each fills its own cache.
class Library {
 public:
  /// The queue must outlive it.
  explicit Library(const Queue& queue) : queue_(queue) {}

  std::string key_of(const gpu::Dispatch& dispatch) const {
    return Specialization(dispatch, queue_.device()).key();
  }

  /// Builds the dispatch's pipeline unless that is done, from the host's cache if it can. Returns
  /// false if the driver cannot.
  bool prepare(sdk::Host host, const gpu::Dispatch& dispatch);

  /// For a dispatch that has been prepared.
  const Pipeline& pipeline_of(const gpu::Dispatch& dispatch) const;

  /// What the driver's pipeline cache held of a prepared pipeline.
  std::string binary(const std::string& key) const;

  /// Keeps such bytes for when the pipeline is built. A driver ignores those of another.
  void adopt(const std::string& key, std::string_view binary);

 private:
  const Layout& layout_for(uint32_t bindings);
  Pipeline build(const Specialization& specialization, std::string& binary);

  const Queue& queue_;
  /// Runners look pipelines up while another partition is being compiled.
  mutable std::mutex mutex_;
  std::map<uint32_t, Layout> layouts_;
  std::map<std::string, Pipeline> pipelines_;
  std::map<std::string, std::string> binaries_;
};

}  // namespace tenon::vulkan

#include "launches.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "hazards.hpp"

namespace tenon::vulkan {
namespace {

using Kind = gpu::Argument::Kind;

constexpr uint64_t kArgumentBytes = kArgumentWords * sizeof(uint32_t);
constexpr uint64_t kStatusBytes = TENON_ALIGNMENT;

/// Shaders read whole vectors of words.
Region round_to_vectors(Region region) {
  region.bytes = gpu::round_up(region.bytes, 16);
  return region;
}

}  // namespace

Launches::Launches(const std::shared_ptr<Context>& context, const Library& library,
                   const std::vector<const gpu::Dispatch*>& dispatches)
    : queue_(context->queue()), arguments_(context, dispatches.size() * kArgumentBytes) {
  std::vector<uint32_t> words(dispatches.size() * kArgumentWords);
  for (size_t i = 0; i < dispatches.size(); ++i) {
    launches_.push_back({dispatches[i], &library.pipeline_of(*dispatches[i])});
    write_arguments(*dispatches[i], std::span(words).subspan(i * kArgumentWords, kArgumentWords));
    if (std::ranges::count(dispatches[i]->arguments, Kind::Status, &gpu::Argument::kind) != 0) {
      fallible_.push_back(i);
    }
  }
  arguments_.write(0, words.data(), words.size() * sizeof(uint32_t));
  if (!fallible_.empty()) {
    statuses_.emplace(context, fallible_.size() * kStatusBytes, Heap::Kind::Host);
    std::memset(statuses_->mapped(), 0, statuses_->region().bytes);
  }
  for (size_t i = 0; i < fallible_.size(); ++i) {
    launches_[fallible_[i]].status = statuses_->region().part(i * kStatusBytes, kStatusBytes);
  }
}

VkDescriptorSet Launches::bind(VkDescriptorPool pool, size_t launch, std::span<const Region> inputs,
                               const Region& output) const {
  const Layout& layout = *launches_[launch].pipeline->layout;
  VkDescriptorSetLayout set_layout = layout.set.get();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &set_layout};
  VkDescriptorSet set{};
  queue_.check(vk().AllocateDescriptorSets(queue_.handle(), &info, &set),
               "bind a shader's buffers");

  std::array<Region, kBindingCount> regions{};
  regions[kArgumentsBinding] = arguments_.region().part(launch * kArgumentBytes, kArgumentBytes);
  regions[kOutputBinding] = output;
  regions[kStatusBinding] = launches_[launch].status;
  std::ranges::copy(inputs, regions.begin() + kFirstInputBinding);

  std::array<VkDescriptorBufferInfo, kBindingCount> buffers{};
  std::array<VkWriteDescriptorSet, kBindingCount> writes{};
  uint32_t count = 0;
  for (uint32_t binding = 0; binding < kBindingCount; ++binding) {
    if ((layout.bindings >> binding & 1) == 0) {
      continue;
    }
    // An operand that is absent or empty is never touched, but its binding needs some buffer.
    const Region& region = regions[regions[binding].bytes != 0 ? binding : kArgumentsBinding];
    buffers[binding] = {region.buffer, region.offset, region.bytes};
    writes[count++] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set,
                       .dstBinding = binding,
                       .descriptorCount = 1,
                       .descriptorType = descriptor_type(binding),
                       .pBufferInfo = &buffers[binding]};
  }
  vk().UpdateDescriptorSets(queue_.handle(), count, writes.data(), 0, nullptr);
  return set;
}

void Launches::dispatch(Commands& commands, const Launch& launch, VkDescriptorSet set) const {
  VkCommandBuffer buffer = commands.handle();
  VkPipelineLayout layout = launch.pipeline->layout->handle.get();
  vk().CmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, launch.pipeline->handle.get());
  vk().CmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0,
                             nullptr);

  const std::array<size_t, 3> items = launch.dispatch->global_size();
  const auto groups = static_cast<uint32_t>(items[0] / launch.dispatch->group_size);
  const uint32_t most = queue_.device().limits.maxComputeWorkGroupCount[0];
  for (uint32_t first = 0; first < groups; first += std::min(groups - first, most)) {
    if (first != 0) {
      // The pieces write different elements, but validation cannot tell.
      commands.barrier(kShaders, kShaders);
    }
    vk().CmdPushConstants(buffer, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof first, &first);
    vk().CmdDispatch(buffer, std::min(groups - first, most), items[1], items[2]);
  }
}

Owned<VkDescriptorPool> Launches::record(Commands& commands, std::span<const Region> regions,
                                         Timestamps* timestamps) const {
  const auto sets = static_cast<uint32_t>(std::max<size_t>(launches_.size(), 1));
  const std::array<VkDescriptorPoolSize, 2> sizes{
      {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets},
       {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * (kBindingCount - 1)}}};
  Owned<VkDescriptorPool> pool =
      queue_.create("make a descriptor pool", vk().CreateDescriptorPool, vk().DestroyDescriptorPool,
                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                     .maxSets = sets,
                     .poolSizeCount = sizes.size(),
                     .pPoolSizes = sizes.data()});
  Hazards hazards;
  std::vector<Region> inputs;
  for (size_t i = 0; i < launches_.size(); ++i) {
    inputs.clear();
    Region output;
    for (const gpu::Argument& argument : launches_[i].dispatch->arguments) {
      if (argument.kind == Kind::Read) {
        inputs.push_back(round_to_vectors(regions[argument.slot.index]));
      } else if (argument.kind == Kind::Write) {
        output = round_to_vectors(regions[argument.slot.index]);
      }
    }
    if (timestamps != nullptr ? i != 0 : hazards.admit(inputs, output)) {
      commands.barrier(kShaders, kShaders);
    }
    dispatch(commands, launches_[i], bind(pool.get(), i, inputs, output));
    if (timestamps != nullptr) {
      timestamps->mark();
    }
  }
  return pool;
}

std::optional<size_t> Launches::take_failure() const {
  for (size_t i = 0; i < fallible_.size(); ++i) {
    uint32_t has_failed = 0;
    std::memcpy(&has_failed, statuses_->mapped() + i * kStatusBytes, sizeof has_failed);
    if (has_failed != 0) {
      std::memset(statuses_->mapped(), 0, statuses_->region().bytes);
      return fallible_[i];
    }
  }
  return std::nullopt;
}

}  // namespace tenon::vulkan

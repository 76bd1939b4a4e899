#include "library.hpp"

#include <utility>
#include <vector>

#include "choice.hpp"

namespace tenon::vulkan {
namespace {

Owned<VkShaderModule> make_module(const Queue& queue, const Shader& shader) {
  const std::vector<uint32_t> code = queue.device().can_keep_special_floats
                                         ? keep_special_floats(shader)
                                         : std::vector(shader.code.begin(), shader.code.end());
  return queue.create("load a shader", vk().CreateShaderModule, vk().DestroyShaderModule,
                      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                       .codeSize = code.size() * sizeof(uint32_t),
                       .pCode = code.data()});
}

/// Empty if the driver gives nothing.
std::string contents_of(const Queue& queue, VkPipelineCache cache) {
  size_t size = 0;
  vk().GetPipelineCacheData(queue.handle(), cache, &size, nullptr);
  std::string bytes(size, '\0');
  const VkResult result = vk().GetPipelineCacheData(queue.handle(), cache, &size, bytes.data());
  bytes.resize(result == VK_SUCCESS ? size : 0);
  return bytes;
}

}  // namespace

const Layout& Library::layout_for(uint32_t bindings) {
  if (const auto known = layouts_.find(bindings); known != layouts_.end()) {
    return known->second;
  }
  std::vector<VkDescriptorSetLayoutBinding> entries;
  for (uint32_t binding = 0; binding < kBindingCount; ++binding) {
    if ((bindings >> binding & 1) != 0) {
      entries.push_back({binding, descriptor_type(binding), 1, VK_SHADER_STAGE_COMPUTE_BIT});
    }
  }
  Layout layout{bindings};
  layout.set = queue_.create("lay out a shader's buffers", vk().CreateDescriptorSetLayout,
                             vk().DestroyDescriptorSetLayout,
                             {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                              .bindingCount = static_cast<uint32_t>(entries.size()),
                              .pBindings = entries.data()});
  VkDescriptorSetLayout set = layout.set.get();
  const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  layout.handle =
      queue_.create("lay out a pipeline", vk().CreatePipelineLayout, vk().DestroyPipelineLayout,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                     .setLayoutCount = 1,
                     .pSetLayouts = &set,
                     .pushConstantRangeCount = 1,
                     .pPushConstantRanges = &first_group});
  return layouts_.emplace(bindings, std::move(layout)).first->second;
}

/// Each pipeline has a pipeline cache to itself, so that models share the host's entries. An empty
/// `binary` is filled.
Pipeline Library::build(const Specialization& specialization, std::string& binary) {
  const Layout& layout = layout_for(bindings_of(*specialization.shader));
  const Owned<VkShaderModule> module = make_module(queue_, *specialization.shader);
  const Owned<VkPipelineCache> cache =
      queue_.create("make a pipeline cache", vk().CreatePipelineCache, vk().DestroyPipelineCache,
                    {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                     .initialDataSize = binary.size(),
                     .pInitialData = binary.data()});

  const std::vector<int32_t>& values = specialization.constants;
  std::vector<VkSpecializationMapEntry> entries(values.size());
  for (uint32_t id = 0; id < entries.size(); ++id) {
    entries[id] = {id, static_cast<uint32_t>(id * sizeof(int32_t)), sizeof(int32_t)};
  }
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       values.size() * sizeof(int32_t), values.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout.handle.get()};
  if (specialization.needs_full_subgroups) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  VkPipeline handle{};
  queue_.check(
      vk().CreateComputePipelines(queue_.handle(), cache.get(), 1, &info, nullptr, &handle),
      "build it");
  Pipeline pipeline{&layout, {queue_.handle(), handle, vk().DestroyPipeline}};
  if (binary.empty()) {
    binary = contents_of(queue_, cache.get());
  }
  return pipeline;
}

bool Library::prepare(sdk::Host host, const gpu::Dispatch& dispatch) {
  const Specialization specialization(dispatch, queue_.device());
  const std::string key = specialization.key();
  // Only this thread adds pipelines.
  if (const auto known = pipelines_.find(key); known != pipelines_.end()) {
    return known->second.layout != nullptr;
  }
  std::string bytes = binary(key);
  if (bytes.empty()) {
    bytes = host.load_from_cache(key).value_or("");
  }
  const bool is_new = bytes.empty();
  if (is_new) {
    host.log(TENON_LOG_INFO, "compiling the " + key);
  }
  Pipeline pipeline;
  bool may_succeed_later = false;
  gpu::attempt(host, "the " + key, [&] {
    try {
      pipeline = build(specialization, bytes);
    } catch (const Error& error) {
      may_succeed_later = error.status() == TENON_OUT_OF_MEMORY;
      throw;
    }
  });
  if (may_succeed_later) {
    return false;
  }
  if (is_new && !bytes.empty()) {
    host.store_in_cache(key, bytes);
  }
  const std::lock_guard lock(mutex_);
  binaries_[key] = std::move(bytes);
  return pipelines_.emplace(key, std::move(pipeline)).first->second.layout != nullptr;
}

const Pipeline& Library::pipeline_of(const gpu::Dispatch& dispatch) const {
  const std::string key = key_of(dispatch);
  const std::lock_guard lock(mutex_);
  return pipelines_.at(key);
}

std::string Library::binary(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = binaries_.find(key);
  return found != binaries_.end() ? found->second : std::string();
}

void Library::adopt(const std::string& key, std::string_view binary) {
  const std::lock_guard lock(mutex_);
  binaries_.emplace(key, binary);
}

}  // namespace tenon::vulkan

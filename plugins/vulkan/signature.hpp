// How a gpu::Dispatch reaches a shader; shaders/launch.glsl has the other side.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "device.hpp"
#include "dispatch.hpp"
#include "shaders.hpp"

namespace tenon::vulkan {

inline constexpr uint32_t kArgumentsBinding = 0;
inline constexpr uint32_t kOutputBinding = 1;
inline constexpr uint32_t kStatusBinding = 2;
inline constexpr uint32_t kFirstInputBinding = 3;
inline constexpr uint32_t kBindingCount = kFirstInputBinding + 8;

constexpr VkDescriptorType descriptor_type(uint32_t binding) {
  return binding == kArgumentsBinding ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                      : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

/// The room for a dispatch's plain arguments.
inline constexpr size_t kArgumentWords = 128;

/// What makes a pipeline: types, modes and tiles, but no size of a tensor.
struct Specialization {
  Specialization(const gpu::Dispatch& dispatch, const Device& device);

  /// Names the pipeline.
  std::string key() const;

  const Shader* shader;
  bool needs_full_subgroups;
  std::vector<int32_t> constants;  ///< By id.
};

/// Lays out the plain arguments as a uniform block has them, over kArgumentWords zeros.
void write_arguments(const gpu::Dispatch& dispatch, std::span<uint32_t> block);

}  // namespace tenon::vulkan

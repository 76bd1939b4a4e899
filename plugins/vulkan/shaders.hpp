// The shaders' SPIR-V, which the build embeds.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tenon::vulkan {

struct Shader {
  std::string_view name;  ///< Its file's, and for a variant a dot and the macro that it defines.
  std::span<const uint32_t> code;
};

std::span<const Shader> all_shaders();

/// Null if the build has none of that name.
const Shader* find_shader(std::string_view name);

/// A bit for each binding that it declares.
uint32_t bindings_of(const Shader& shader);

/// Its code with the execution mode that keeps float32's NaN, infinities and -0.
std::vector<uint32_t> keep_special_floats(const Shader& shader);

}  // namespace tenon::vulkan

#include "shaders.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace tenon::vulkan {
namespace {

// SPIR-V's numbers.
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kOpExtension = 10;
constexpr uint32_t kOpExtInstImport = 11;
constexpr uint32_t kOpEntryPoint = 15;
constexpr uint32_t kOpExecutionMode = 16;
constexpr uint32_t kOpCapability = 17;
constexpr uint32_t kOpFunction = 54;
constexpr uint32_t kOpDecorate = 71;
constexpr uint32_t kBindingDecoration = 33;
constexpr uint32_t kSpecialFloatsMode = 4461;
constexpr uint32_t kSpecialFloatsCapability = 4466;

/// Calls visit(opcode, words) for each instruction before the first function, and returns the rest.
template <typename Visit>
std::span<const uint32_t> for_each_declaration(const Shader& shader, const Visit& visit) {
  std::span<const uint32_t> rest = shader.code.subspan(kHeaderWords);
  for (; (rest[0] & 0xFFFF) != kOpFunction; rest = rest.subspan(rest[0] >> 16)) {
    visit(rest[0] & 0xFFFF, rest.first(rest[0] >> 16));
  }
  return rest;
}

}  // namespace

const Shader* find_shader(std::string_view name) {
  const auto found = std::ranges::find(all_shaders(), name, &Shader::name);
  return found != all_shaders().end() ? &*found : nullptr;
}

uint32_t bindings_of(const Shader& shader) {
  uint32_t bindings = 0;
  for_each_declaration(shader, [&](uint32_t opcode, std::span<const uint32_t> words) {
    if (opcode == kOpDecorate && words[2] == kBindingDecoration) {
      bindings |= 1U << words[3];
    }
  });
  return bindings;
}

std::vector<uint32_t> keep_special_floats(const Shader& shader) {
  std::vector<uint32_t> code(shader.code.begin(), shader.code.begin() + kHeaderWords);
  const auto copy = [&](std::span<const uint32_t> words) {
    code.insert(code.end(), words.begin(), words.end());
  };
  const auto add = [&](uint32_t opcode, std::span<const uint32_t> operands) {
    code.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | opcode);
    copy(operands);
  };
  constexpr std::string_view kExtension = "SPV_KHR_float_controls";
  std::array<uint32_t, kExtension.size() / 4 + 1> extension{};
  std::memcpy(extension.data(), kExtension.data(), kExtension.size());

  // Capabilities, extensions, imports, the entry point and its modes must come in this order. Each
  // shader has one import, of GLSL's functions.
  add(kOpCapability, std::array{kSpecialFloatsCapability});
  copy(for_each_declaration(shader, [&](uint32_t opcode, std::span<const uint32_t> words) {
    if (opcode == kOpExtInstImport) {
      add(kOpExtension, extension);
    }
    copy(words);
    if (opcode == kOpEntryPoint) {
      add(kOpExecutionMode, std::array{words[2], kSpecialFloatsMode, 32U});
    }
  }));
  return code;
}

}  // namespace tenon::vulkan

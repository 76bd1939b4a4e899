#include "signature.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include <tenon/sdk/operators.hpp>

namespace tenon::vulkan {
namespace {

using Kind = gpu::Argument::Kind;

enum ConstantId : uint8_t {
  LOCAL_SIZE,
#define CONSTANT(id, name, value) name = (id),
#include "shaders/constants.def"
#undef CONSTANT
};

struct Constant {
  std::string_view name;
  int32_t usual;
};

constexpr std::array kConstants{
    Constant{"", 0},
#define CONSTANT(id, name, value) Constant{#name, value},
#include "shaders/constants.def"
#undef CONSTANT
};

std::optional<int32_t> find_define(const gpu::Kernel& kernel, std::string_view name) {
  for (std::string_view rest = kernel.defines; !rest.empty();) {
    std::string_view value = take_until(rest, ' ');
    if (int32_t number = 0; !value.empty() && take_until(value, '=') == name) {
      std::from_chars(value.data(), value.data() + value.size(), number);
      return number;
    }
  }
  return std::nullopt;
}

/// A shader is named after its kernel, or where kernels share a name, after their file.
const Shader* choose_shader(const gpu::Dispatch& dispatch, const Device& device) {
  const gpu::Kernel& kernel = dispatch.kernel;
  const std::string& name = find_shader(kernel.name) != nullptr ? kernel.name : kernel.file;
  const std::array<std::pair<const char*, bool>, 5> variants{{
      {".HALF_MATH", find_define(kernel, "HALF_MATH").value_or(0) != 0},
      {".DOT_PRODUCTS", find_define(kernel, "DOT").value_or(0) != 0},
      {".SUBGROUPS", device.subgroup_size != 0 && dispatch.group_size % device.subgroup_size == 0},
      {".FEW_INPUTS", device.traits.max_inputs < kBindingCount - kFirstInputBinding},
      {"", true},
  }};
  for (const auto& [suffix, applies] : variants) {
    if (const Shader* shader = applies ? find_shader(name + suffix) : nullptr) {
      return shader;
    }
  }
  throw Error(TENON_FAILED, "there is no shader " + name);
}

}  // namespace

Specialization::Specialization(const gpu::Dispatch& dispatch, const Device& device)
    : shader(choose_shader(dispatch, device)),
      needs_full_subgroups(shader->name.ends_with(".SUBGROUPS") || shader->name == "gemm_matrix") {
  constants.reserve(kConstants.size());
  for (const auto& [name, usual] : kConstants) {
    constants.push_back(find_define(dispatch.kernel, name).value_or(usual));
  }
  constants[LOCAL_SIZE] = constants[GROUP_SIZE] = static_cast<int32_t>(dispatch.group_size);
  if (needs_full_subgroups) {
    constants[SUBGROUP_SIZE] = static_cast<int32_t>(device.subgroup_size);
  }
  uint32_t inputs = 0;
  uint32_t modes = 0;
  for (const auto& [kind, slot, word_count, words] : dispatch.arguments) {
    const auto type = static_cast<uint32_t>(slot.dtype);
    if (kind == Kind::Read) {
      constants[INPUT_TYPES] |= static_cast<int32_t>(type << (4 * inputs++));
    } else if (kind == Kind::Write) {
      constants[OUTPUT_TYPE] = static_cast<int32_t>(type);
    } else if (kind == Kind::Mode || kind == Kind::Operations) {
      const uint32_t first = kind == Kind::Mode ? MODE0 + modes++ : uint32_t{OPERATIONS0};
      std::copy_n(words.begin(), word_count, constants.begin() + first);
    }
  }
}

std::string Specialization::key() const {
  std::string text = "pipeline " + std::string(shader->name);
  for (size_t id = GROUP_SIZE; id < constants.size(); ++id) {
    if (constants[id] != kConstants[id].usual) {
      text.append(" ")
          .append(kConstants[id].name)
          .append("=")
          .append(std::to_string(constants[id]));
    }
  }
  return text;
}

void write_arguments(const gpu::Dispatch& dispatch, std::span<uint32_t> block) {
  size_t place = 0;
  for (const auto& [kind, slot, word_count, words] : dispatch.arguments) {
    if (kind != Kind::Words) {
      continue;
    }
    place = gpu::round_up(place, std::min(word_count, 4U));
    if (place + word_count > block.size()) {
      throw Error(TENON_FAILED, "the kernel " + dispatch.kernel.name + " has too many arguments");
    }
    std::copy_n(words.begin(), word_count, &block[place]);
    place += word_count;
  }
}

}  // namespace tenon::vulkan

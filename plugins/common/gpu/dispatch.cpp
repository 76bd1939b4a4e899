#include "dispatch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tenon::gpu {
namespace {

uint32_t word_of(int64_t value) {
  if (!std::in_range<int32_t>(value)) {
    throw Error(TENON_UNSUPPORTED, "a size or stride does not fit in 32 bits");
  }
  return static_cast<uint32_t>(value);
}

uint32_t word_of(float value) {
  return std::bit_cast<uint32_t>(value);
}

template <typename T>
Argument words_of(const std::vector<T>& values) {
  Argument argument{Argument::Kind::Words, {}, static_cast<uint32_t>(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    argument.words.at(i) = word_of(values[i]);
  }
  return argument;
}

}  // namespace

Kernel& Kernel::define(std::string_view constant, int64_t value) {
  defines.append(" ").append(constant).append("=").append(std::to_string(value));
  return *this;
}

Dispatch Dispatch::per_item(Kernel kernel, int64_t count, uint32_t group_size) {
  return {std::move(kernel), Shape::Items, {count, 1, 1}, group_size};
}

Dispatch Dispatch::per_group(Kernel kernel, std::array<int64_t, 3> groups, uint32_t group_size) {
  return {std::move(kernel), Shape::Groups, groups, group_size};
}

Dispatch Dispatch::fixed(Kernel kernel, std::array<int64_t, 3> groups, uint32_t group_size) {
  return {std::move(kernel), Shape::FixedGroups, groups, group_size};
}

Dispatch& Dispatch::read(Slot slot) {
  arguments.push_back({Argument::Kind::Read, slot});
  return *this;
}

Dispatch& Dispatch::write(Slot slot) {
  arguments.push_back({Argument::Kind::Write, slot});
  return *this;
}

Dispatch& Dispatch::image(Slot slot) {
  arguments.push_back({Argument::Kind::Image, slot});
  return *this;
}

Dispatch& Dispatch::status() {
  arguments.push_back({Argument::Kind::Status});
  return *this;
}

Dispatch& Dispatch::integer(int64_t value) {
  return ints({value});
}

Dispatch& Dispatch::real(float value) {
  return reals({value});
}

Dispatch& Dispatch::mode(int64_t value) {
  arguments.push_back({Argument::Kind::Mode, {}, 1, {word_of(value)}});
  return *this;
}

Dispatch& Dispatch::operations(std::array<uint32_t, 2> codes) {
  arguments.push_back({Argument::Kind::Operations, {}, 2, {codes[0], codes[1]}});
  return *this;
}

Dispatch& Dispatch::ints(const std::vector<int64_t>& values) {
  arguments.push_back(words_of(values));
  return *this;
}

Dispatch& Dispatch::reals(const std::vector<float>& values) {
  arguments.push_back(words_of(values));
  return *this;
}

bool Dispatch::fit(uint32_t group_limit) {
  if (group_size > group_limit && shape != Shape::FixedGroups) {
    group_size = std::bit_floor(group_limit);
  }
  return group_size != 0 && group_size <= group_limit;
}

std::array<size_t, 3> Dispatch::global_size() const {
  const int64_t items =
      shape == Shape::Items ? round_up(extents[0], group_size) : extents[0] * group_size;
  return {static_cast<size_t>(items), static_cast<size_t>(extents[1]),
          static_cast<size_t>(extents[2])};
}

std::string short_name(DType dtype) {
  if (dtype == DType::Bool) {
    return "bool";
  }
  const char* kind = dtype == DType::BFloat16 ? "bf"
                     : is_float(dtype)        ? "f"
                     : is_unsigned(dtype)     ? "u"
                                              : "i";
  return kind + std::to_string(8 * size_of(dtype));
}

}  // namespace tenon::gpu

// Makes errors from format strings: `throw invalid("axis {} is out of range", axis);`
#pragma once

#include <string>

#include <fmt/core.h>

#include <tenon/sdk/error.hpp>

namespace tenon::core {

/// The model, an input or an option is wrong.
template <typename... Args>
Error invalid(fmt::format_string<const Args&...> format, const Args&... args) {
  return {TENON_INVALID, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// It may well be right, but Tenon does not implement it.
template <typename... Args>
Error unsupported(fmt::format_string<const Args&...> format, const Args&... args) {
  return {TENON_UNSUPPORTED, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// The same failure, with "`context`: " before its message.
inline Error in_context(const std::string& context, const Error& error) {
  return {error.status(), context + ": " + error.what()};
}

/// Joins strings, or what `spell` makes of the items.
template <typename Items, typename Spell>
std::string join(const Items& items, const char* separator, const Spell& spell) {
  std::string result;
  const char* before = "";
  for (const auto& item : items) {
    result += before;
    result += spell(item);
    before = separator;
  }
  return result;
}

template <typename Items>
std::string join(const Items& items, const char* separator) {
  return join(items, separator, [](const auto& item) { return std::string(item); });
}

}  // namespace tenon::core

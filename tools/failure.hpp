#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace tenon::tools {

/// Throws std::runtime_error. The message names the thing, the cause and the remedy.
template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace tenon::tools

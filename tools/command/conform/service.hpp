// The child's side of a worker: it answers each request on a socket with one JSON object.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "tools/conform/proctor.hpp"

namespace tenon::tools {

struct Request {
  enum class Kind : uint8_t { Load, Examine, Rehearse, Unload };

  Kind kind;
  size_t entry = 0;
};

/// No answer is longer.
inline constexpr size_t kLongestAnswer = 1 << 16;

/// What a child inherits.
struct Assignment {
  conform::Setup setup;
  std::span<const conform::Entry> entries;
};

/// Answers Load with the plugin's identity, and a case with its finding; either may instead be
/// {"error": ...}. After its answer to Unload, it exits as an app would.
[[noreturn]] void serve(const Assignment& assignment, int socket,
                        std::atomic<bool>& is_own_work) noexcept;

}  // namespace tenon::tools

// The ways in which a host may treat a call, all of which plugin.h allows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace tenon::conform::contract {

using Entries = std::map<std::string, std::string>;

struct Cache {
  std::function<std::optional<std::string>(const std::string& key)> load;
  std::function<void(const std::string& key, const std::string& bytes)> store;
};

/// How parallel_for shares out its indices. Only Threaded runs bodies at the same time.
enum class Order : uint8_t { Plain, Reversed, Shuffled, Threaded };

/// Strikes at one of a series of occasions, and counts them.
struct Countdown {
  int64_t strikes_at = 0;
  int64_t occasions = 0;

  bool has_struck() const { return occasions > strikes_at; }
};

struct Conditions {
  Order order = Order::Plain;
  bool is_profiled = false;
  /// Whether the host's functions sleep, so that other threads run in the middle of the call.
  bool pauses = false;
  size_t growth = 0;  ///< Added to each struct that has a size.

  // Each of these may be null.
  const Cache* cache = nullptr;
  Entries* saved_packings = nullptr;  ///< Used in place of `fill`, and added to, as in a file.
  Countdown* allocations = nullptr;   ///< Fails one call of pack or plan_memory.
  Countdown* polls = nullptr;         ///< Cancels from one call of `cancelled` on.
};

}  // namespace tenon::conform::contract

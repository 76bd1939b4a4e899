#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <tenon/plugin.h>

#include "conditions.hpp"
#include "grown.hpp"
#include "region.hpp"

namespace tenon::conform::contract {

class Opened;

/// The host table for one call into the plugin. It keeps to plugin.h and no more, and watches
/// whether the plugin does.
class Call {
 public:
  /// Only a call that `makes_program` may pack and use the cache. `backend` must outlive it.
  Call(const Opened& backend, const char* name, const Conditions& conditions = {},
       bool makes_program = false);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const tenon_host* host() const { return &table_.known; }

  /// Takes what the call returned. Throws a Fault, with the status unless the plugin broke a rule.
  void finish(tenon_status status);

  /// Throws a Fault if the plugin has broken a rule, during the call or since.
  void verify() const;

  const std::string& message() const { return message_; }
  const std::vector<tenon_event>& events() const { return events_; }

 private:
  friend struct HostFunctions;

  void note(const Fault& found) const;

  /// Whether `function` may be called now, and from this thread. If not, that is noted.
  bool admits(const char* function, bool is_for_bodies = false) const;
  bool fails_allocation() const;
  void pause() const;

  const Opened& backend_;
  const char* name_;
  Conditions conditions_;
  bool makes_program_;
  Grown<tenon_host> table_;
  Grown<tenon_cpu> cpu_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> is_in_loop_{false};
  std::atomic<bool> is_over_{false};
  bool is_filling_ = false;

  std::string message_;
  std::vector<tenon_event> events_;
  std::vector<std::shared_ptr<const Region>> packings_;
  std::deque<Region> loaded_;       ///< From the cache.
  std::unique_ptr<Pages> refused_;  ///< What a pack that failed points at.

  mutable std::mutex mutex_;
  mutable std::optional<Fault> noted_;
};

}  // namespace tenon::conform::contract

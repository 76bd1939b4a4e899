#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "loader/backend.hpp"
#include "machine/power.hpp"
#include "schedule/options.hpp"

namespace tenon::core {

struct ListedBackend {
  ListedBackend(std::shared_ptr<Backend> opened, bool requested)
      : backend(std::move(opened)), is_requested(requested) {}

  std::shared_ptr<Backend> backend;
  bool is_requested;  ///< False for a fallback.
  mutable std::atomic<bool> has_run{false};
};

/// The backends of one model in order of preference: the requested, then `cpu`, then `reference`.
struct BackendList {
  /// Opens no other plugin. What is requested but unusable is a warning, or in strict mode an
  /// error.
  BackendList(const Options& options, const Log& log);
  ~BackendList();

  Backend& operator[](size_t index) const { return *entries[index].backend; }
  size_t size() const { return entries.size(); }

  /// The one in this process. A listed one may be isolated.
  Backend& reference() const;

  Machine machine;
  PowerPlan power;
  Budget budget;
  std::shared_ptr<DiskCache> disk_cache;  ///< Null if there is none.
  std::deque<ListedBackend> entries;
  std::vector<std::string> warnings;
};

}  // namespace tenon::core

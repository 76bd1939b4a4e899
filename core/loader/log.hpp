#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <tenon/plugin.h>

namespace spdlog {
class logger;
}

namespace tenon::core {

struct LogOptions {
  uint32_t min_level = TENON_LOG_WARNING;
  void (*sink)(void* context, uint32_t level, const char* message) = nullptr;  ///< Null: stderr.
  void* context = nullptr;
  void (*watcher)(void* context, const char* task, uint64_t done, uint64_t total) = nullptr;
  void* watcher_context = nullptr;
};

/// One model's log and progress, which its plugins write to as well. Copies share it. Thread-safe.
class Log {
 public:
  explicit Log(const LogOptions& options);

  void write(uint32_t level, std::string_view message) const noexcept;

  uint32_t min_level() const { return min_level_; }
  bool is_watched() const { return watcher_ != nullptr; }

  /// Only if it is watched.
  void show_progress(const char* task, uint64_t done, uint64_t total) const;

 private:
  struct Watcher;

  uint32_t min_level_;
  std::shared_ptr<spdlog::logger> logger_;
  std::shared_ptr<Watcher> watcher_;
};

}  // namespace tenon::core

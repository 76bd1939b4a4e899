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
};

/// One model's log, which its plugins write to as well. Copies share it. Thread-safe.
class Log {
 public:
  explicit Log(const LogOptions& options);

  void write(uint32_t level, std::string_view message) const noexcept;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace tenon::core

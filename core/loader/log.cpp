#include "loader/log.hpp"

#include <algorithm>
#include <mutex>
#include <string>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#ifdef TENON_LOGCAT
#include <android/log.h>
#endif

namespace tenon::core {
namespace {

static_assert(int{spdlog::level::debug} + TENON_LOG_ERROR == spdlog::level::err);

spdlog::level::level_enum to_spdlog(uint32_t level) {
  const auto known = static_cast<int>(std::min<uint32_t>(level, TENON_LOG_ERROR));
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + known);
}

class AppSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit AppSink(const LogOptions& options) : options_(options) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const std::string text(message.payload.data(), message.payload.size());
    const auto level = static_cast<uint32_t>(message.level - spdlog::level::debug);
    options_.sink(options_.context, level, text.c_str());
  }

  void flush_() override {}

 private:
  LogOptions options_;
};

#ifdef TENON_LOGCAT

/// An Android app's standard error goes nowhere.
spdlog::sink_ptr default_sink() {
  static_assert(int{ANDROID_LOG_DEBUG} + TENON_LOG_ERROR == ANDROID_LOG_ERROR);
  const auto write = [](void* /*context*/, uint32_t level, const char* message) {
    __android_log_write(ANDROID_LOG_DEBUG + static_cast<int>(level), "tenon", message);
  };
  return std::make_shared<AppSink>(LogOptions{.sink = write});
}

#else

spdlog::sink_ptr default_sink() {
  auto sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  sink->set_pattern("tenon: %l: %v");
  return sink;
}

#endif

}  // namespace

struct Log::Watcher {
  explicit Watcher(const LogOptions& given) : options(given) {}

  LogOptions options;
  std::mutex mutex;
};

Log::Log(const LogOptions& options) : min_level_(options.min_level) {
  spdlog::sink_ptr sink =
      options.sink != nullptr ? std::make_shared<AppSink>(options) : default_sink();
  // Not in spdlog's registry, which the app may be using.
  logger_ = std::make_shared<spdlog::logger>("tenon", std::move(sink));
  logger_->set_level(options.min_level > TENON_LOG_ERROR ? spdlog::level::off
                                                         : to_spdlog(options.min_level));
  if (options.watcher != nullptr) {
    watcher_ = std::make_shared<Watcher>(options);
  }
}

void Log::write(uint32_t level, std::string_view message) const noexcept {
  logger_->log(to_spdlog(level), spdlog::string_view_t(message.data(), message.size()));
}

void Log::show_progress(const char* task, uint64_t done, uint64_t total) const {
  const std::lock_guard lock(watcher_->mutex);
  watcher_->options.watcher(watcher_->options.watcher_context, task, done, total);
}

}  // namespace tenon::core

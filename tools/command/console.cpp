#include "tools/command/console.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include <tenon/plugin.h>

namespace tenon::tools {
namespace {

/// The state of standard error, which is one for the process.
struct Console {
  std::mutex mutex;
  std::set<std::string> warnings;
  size_t progress_length = 0;

  /// Writes over the progress line, if there is one.
  void write(std::string_view text) {
    if (progress_length > 0) {
      write_fully(STDERR_FILENO, "\r" + std::string(progress_length, ' ') + "\r");
      progress_length = 0;
    }
    write_fully(STDERR_FILENO, text);
  }
};

Console& console() {
  static Console instance;
  return instance;
}

void print_line(std::string_view kind, std::string_view message) {
  const std::scoped_lock lock(console().mutex);
  if (kind != "warning" || console().warnings.emplace(message).second) {
    console().write(fmt::format("{}: {}\n", kind, printable(message)));
  }
}

}  // namespace

bool write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; }, '?');
  return result;
}

void print_error(std::string_view message) {
  print_line("error", message);
}

void print_warning(std::string_view message) {
  print_line("warning", message);
}

void print_log(void* /*context*/, uint32_t level, const char* message) {
  if (level >= TENON_LOG_ERROR) {
    print_error(message);
  } else if (level == TENON_LOG_WARNING) {
    print_warning(message);
  } else {
    print_line(level == TENON_LOG_INFO ? "info" : "debug", message);
  }
}

void show_progress(std::string_view line) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (is_terminal) {
    const std::scoped_lock lock(console().mutex);
    console().write(printable(line));
    console().progress_length = line.size();
  }
}

void clear_progress() {
  show_progress("");
}

void show_task_progress(void* /*context*/, const char* task, uint64_t done, uint64_t total) {
  // A line that wraps could not be written over.
  show_progress(fmt::format("{:.56} ({} of {})...", task, done, total));
}

}  // namespace tenon::tools

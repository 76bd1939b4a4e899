#include "cache/cache_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/descriptor.hpp"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;
using std::chrono::nanoseconds;

// An entry is HASH.tenon-cache, and is written as HASH.tenon-cache.PROCESS-ATTEMPT.part.
constexpr size_t kHashDigits = 16;
constexpr std::string_view kEntrySuffix = ".tenon-cache";
constexpr std::string_view kPartSuffix = ".part";

/// A part that has not grown for this long has no writer. If it has, one store is lost.
constexpr std::chrono::minutes kAbandonedAfter{10};

bool begins_as_entry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kEntrySuffix);
}

nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

std::error_code last_error() {
  return {errno, std::generic_category()};
}

std::error_code write_all(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.number(), content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      return last_error();
    }
  }
  return {};
}

struct Entry {
  std::string path;
  uint64_t bytes;
  nanoseconds last_use;
};

/// Also removes abandoned parts.
std::vector<Entry> list_entries(const std::string& folder) {
  const nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator item(folder, error); !error && item != fs::directory_iterator();
       item.increment(error)) {
    const std::string name = item->path().filename().string();
    std::string path = fmt::format("{}/{}", folder, name);
    struct stat status = {};
    if (!begins_as_entry(name) || ::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      continue;
    }
    const nanoseconds written = since_epoch(status.st_mtim);
    if (name.size() == kHashDigits + kEntrySuffix.size()) {
      // A hit writes nothing, so its only trace is the time of access, where the system keeps one.
      entries.push_back({std::move(path), static_cast<uint64_t>(status.st_size),
                         std::max(written, since_epoch(status.st_atim))});
    } else if (name.ends_with(kPartSuffix) && now - written > kAbandonedAfter) {
      ::unlink(path.c_str());
    }
  }
  return entries;
}

}  // namespace

std::string entry_file_name(uint64_t hash) {
  return fmt::format("{:0{}x}{}", hash, kHashDigits, kEntrySuffix);
}

// Not mapped, since a mapping kills its reader if someone truncates the file.
std::string read_entry_file(const std::string& path) {
  const Descriptor file = Descriptor::for_reading(path);
  struct stat status = {};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return {};
  }
  std::string content(static_cast<size_t>(status.st_size), '\0');
  for (size_t filled = 0; filled < content.size();) {
    const ssize_t count = ::read(file.number(), content.data() + filled, content.size() - filled);
    if (count > 0) {
      filled += static_cast<size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      return {};
    }
  }
  return content;
}

// There is no fsync: it would take longer than most entries save, and what a power cut spoils
// fails its checksum.
std::error_code write_entry_file(const std::string& path, std::string_view content) {
  std::error_code error;
  fs::create_directories(fs::path(path).parent_path(), error);
  for (int attempt = 0; !error; ++attempt) {
    const std::string part = fmt::format("{}.{}-{}{}", path, ::getpid(), attempt, kPartSuffix);
    const Descriptor file(::open(part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number() < 0) {
      error = errno == EEXIST ? std::error_code() : last_error();
      continue;
    }
    error = write_all(file, content);
    if (!error && ::rename(part.c_str(), path.c_str()) != 0) {
      error = last_error();
    }
    if (error) {
      ::unlink(part.c_str());
    }
    break;
  }
  return error;
}

Trimming trim_cache_folder(const std::string& folder, uint64_t bytes, const std::string& spared) {
  std::vector<Entry> entries = list_entries(folder);
  std::ranges::sort(entries, {}, &Entry::last_use);
  uint64_t held = 0;
  for (const Entry& entry : entries) {
    held += entry.bytes;
  }
  std::vector<std::string> removed;
  for (const Entry& entry : entries) {
    // Another process may be trimming too.
    if (held > bytes && entry.path != spared &&
        (::unlink(entry.path.c_str()) == 0 || errno == ENOENT)) {
      held -= entry.bytes;
      removed.push_back(entry.path);
    }
  }
  return {held, std::move(removed)};
}

}  // namespace tenon::core

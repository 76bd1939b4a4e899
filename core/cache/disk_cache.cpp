#include "cache/disk_cache.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "cache/cache_folder.hpp"
#include "cache/checksum.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// An entry is this, the plugin's bytes, and the key.
struct Header {
  std::array<char, 8> magic;
  uint64_t checksum;  ///< Of all that follows this field.
  uint64_t data_bytes;
  uint64_t key_bytes;
};

constexpr std::array<char, 8> kMagic{'T', 'N', 'N', 'C', 'A', 'C', 'H', '1'};
constexpr size_t kCheckedFrom = offsetof(Header, data_bytes);

std::string encode(const std::string& key, std::string_view data) {
  Header header{kMagic, 0, data.size(), key.size()};
  std::string file(reinterpret_cast<const char*>(&header), sizeof header);
  file.append(data).append(key);
  header.checksum = checksum(std::string_view(file).substr(kCheckedFrom));
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

/// Nothing unless the file is whole and is for this very key.
std::optional<std::string_view> decode(std::string_view file, const std::string& key) {
  if (file.size() < sizeof(Header) + key.size() || !file.ends_with(key)) {
    return std::nullopt;
  }
  Header header{};
  std::memcpy(&header, file.data(), sizeof header);
  const bool is_whole = header.magic == kMagic && header.key_bytes == key.size() &&
                        header.data_bytes == file.size() - sizeof header - key.size() &&
                        header.checksum == checksum(file.substr(kCheckedFrom));
  return is_whole ? std::optional(file.substr(sizeof header, header.data_bytes)) : std::nullopt;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string default_cache_folder() {
  // A relative path would put a cache wherever the program happens to be started.
  if (const std::string_view named = environment("TENON_CACHE_DIR"); named.starts_with('/')) {
    return std::string(named);
  }
  if (const std::string_view caches = environment("XDG_CACHE_HOME"); caches.starts_with('/')) {
    return fmt::format("{}/tenon/backends", caches);
  }
  const std::string_view home = environment("HOME");
  return home.starts_with('/') && home != "/" ? fmt::format("{}/.cache/tenon/backends", home) : "";
}

DiskCache::DiskCache(CacheOptions options, Log log)
    : options_(std::move(options)), log_(std::move(log)) {}

std::string DiskCache::path_of(const std::string& key) const {
  return options_.folder + "/" + entry_file_name(checksum(key));
}

std::optional<SharedBytes> DiskCache::load(const std::string& key) {
  const std::string path = path_of(key);
  const auto file = std::make_shared<const std::string>(read_entry_file(path));
  const std::optional<std::string_view> data = decode(*file, key);
  if (!data) {
    ++misses_;
    return std::nullopt;
  }
  ++hits_;
  note_use(path);
  return SharedBytes{*data, file};
}

void DiskCache::store(const std::string& key, std::string_view bytes) {
  const std::string path = path_of(key);
  const std::string file = encode(key, bytes);
  if (file.size() > options_.limit_bytes) {
    warn(fmt::format("an entry of {} bytes is over its limit of {}; raise cache_limit", file.size(),
                     options_.limit_bytes));
    return;
  }
  note_use(path);
  if (file == read_entry_file(path)) {
    return;
  }
  if (const std::error_code error = write_entry_file(path, file)) {
    warn(error.message() + "; name a folder that can be written, or turn the cache off");
    return;
  }
  if (account_for(path, file.size())) {
    warn(fmt::format(
        "its limit of {} bytes removed an entry that this model uses; raise cache_limit",
        options_.limit_bytes));
  }
}

void DiskCache::note_use(const std::string& path) {
  const std::lock_guard lock(mutex_);
  used_.insert(path);
}

// Measuring the folder is slow, so it is done at the first store and then once for each eighth of
// the limit, and leaves that much free.
bool DiskCache::account_for(const std::string& path, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes <= room_) {
    room_ -= bytes;
    return false;
  }
  const uint64_t limit = options_.limit_bytes;
  const auto [held, removed] = trim_cache_folder(options_.folder, limit - limit / 8, path);
  room_ = std::min(limit / 8, limit - std::min(held, limit));
  return std::ranges::any_of(removed, [&](const std::string& x) { return used_.contains(x); });
}

void DiskCache::warn(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (warning_.empty()) {
    warning_ = fmt::format("the next start will compile again, as the cache in \"{}\" failed: {}",
                           options_.folder, cause);
    log_.write(TENON_LOG_WARNING, warning_);
  }
}

std::string DiskCache::warning() const {
  const std::lock_guard lock(mutex_);
  return warning_;
}

}  // namespace tenon::core

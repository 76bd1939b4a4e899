#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "cache/cache_options.hpp"
#include "formats/mapped_file.hpp"
#include "loader/log.hpp"

namespace tenon::core {

/// Bytes under keys, in a folder that any number of models and processes may share without a lock:
/// an entry is one file, which is replaced whole and checked when it is read. Whatever goes wrong
/// with the folder costs only time. Thread-safe.
class DiskCache {
 public:
  DiskCache(CacheOptions options, Log log);

  /// Changes nothing in the folder.
  std::optional<SharedBytes> load(const std::string& key);
  void store(const std::string& key, std::string_view bytes);

  uint64_t hits() const { return hits_; }
  uint64_t misses() const { return misses_; }

  /// What it logged when a store first failed or displaced an entry in use; otherwise empty.
  std::string warning() const;

 private:
  std::string path_of(const std::string& key) const;
  void note_use(const std::string& path);

  /// Returns whether making room removed an entry that is in use.
  bool account_for(const std::string& path, uint64_t bytes);
  void warn(const std::string& cause);

  CacheOptions options_;
  Log log_;
  std::atomic<uint64_t> hits_{0};
  std::atomic<uint64_t> misses_{0};

  mutable std::mutex mutex_;
  uint64_t room_ = 0;  ///< The bytes that may be stored before the folder is measured again.
  std::set<std::string> used_;  ///< The paths of the entries that it has loaded or stored.
  std::string warning_;
};

}  // namespace tenon::core

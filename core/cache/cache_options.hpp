#pragma once

#include <cstdint>
#include <string>

namespace tenon::core {

struct CacheOptions {
  bool is_enabled = true;
  std::string folder;  ///< Absolute. Empty for no cache, until an option or the API names one.
  uint64_t limit_bytes = uint64_t{256} << 20;
};

/// Where the cache is unless the app says otherwise. Empty if the process has no home.
std::string default_cache_folder();

}  // namespace tenon::core

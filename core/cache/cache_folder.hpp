// The files of the disk cache. Its folder may hold anything else too, which is left alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace tenon::core {

std::string entry_file_name(uint64_t hash);

/// Empty if there is no such regular file, or it cannot be read.
std::string read_entry_file(const std::string& path);

/// Makes the folder if need be. A reader sees the old file or the new one, never a mixture.
std::error_code write_entry_file(const std::string& path, std::string_view content);

struct Trimming {
  uint64_t held_bytes = 0;           ///< What the remaining entries take.
  std::vector<std::string> removed;  ///< The paths of the others.
};

/// Removes what killed writers left, and then the entries that were used longest ago, but never
/// `spared`, until the rest take at most `bytes`.
Trimming trim_cache_folder(const std::string& folder, uint64_t bytes, const std::string& spared);

}  // namespace tenon::core

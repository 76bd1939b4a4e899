#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/mapped_file.hpp"

namespace tenon::core {

/// All that a backend's packings and programs depend on, apart from the graph: its build, device,
/// options and so on, by name.
using BackendFingerprint = std::map<std::string, std::string>;

/// A packing, a program, or why a node was declined.
struct CacheEntry {
  SharedBytes bytes;              ///< In a file, they are aligned to TENON_ALIGNMENT.
  uint64_t checksum;              ///< What they should have. Whoever uses them checks it.
  std::vector<uint64_t> sources;  ///< The checksums of the constants that it stands in for.
};

/// What one backend made of a model.
struct CacheSection {
  std::string plugin;
  BackendFingerprint fingerprint;
  std::map<std::string, CacheEntry> entries;
};

}  // namespace tenon::core

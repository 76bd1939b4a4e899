// Tells big cores from little ones by what sysfs says of them, never by their model.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "machine/core_set.hpp"

namespace tenon::core {

/// Of one L1 data, L2 and L3 cache; 0 where unknown.
using CacheBytes = std::array<uint64_t, 3>;

class Topology {
 public:
  /// `root` goes before /sys. A measure that is known for all of `allowed` is preferred to one that
  /// is not.
  Topology(const std::string& root, const CoreSet& allowed);

  /// The slowest class, if there are several. Cores that are offline or not allowed are included.
  const CoreSet& little() const { return little_; }

  /// All the other cores whose speed is known, and so all of them where they are alike.
  const CoreSet& big() const { return big_; }

  /// Whether there are little cores, and their capacity does not show them to be nearly as fast as
  /// the best.
  bool has_weak_cores() const { return has_weak_cores_; }

  /// The smallest of each level among these cores.
  CacheBytes caches(const CoreSet& cores) const;

 private:
  std::string folder_;
  std::map<size_t, uint64_t> speeds_;  ///< By core, in the unit of the measure that was chosen.
  CoreSet little_;
  CoreSet big_;
  bool has_weak_cores_ = false;
};

}  // namespace tenon::core

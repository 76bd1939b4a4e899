#include "machine/topology.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

#include <fmt/core.h>

#include "machine/system_files.hpp"

namespace tenon::core {
namespace {

using Speeds = std::map<size_t, uint64_t>;

/// A smaller step in speed does not begin a new class. Clusters of one design differ by a few
/// percent, as an RK3588's two pairs of A76 do, and so do a PC's favoured cores.
constexpr double kLeastStep = 1.08;

/// Little cores with more of the best one's capacity than this are big cores at a lower clock.
constexpr double kWeakShare = 2.0 / 3;

Speeds read_speeds(const std::string& folder, const CoreSet& cores, std::string_view file) {
  Speeds speeds;
  for (const size_t core : numbers_of(cores)) {
    if (const uint64_t speed = read_system_number(fmt::format("{}/cpu{}/{}", folder, core, file))) {
      speeds[core] = speed;
    }
  }
  return speeds;
}

/// An offline core may have no cpufreq of its own, but its cluster's policy still names it.
Speeds read_frequencies(const std::string& folder, const CoreSet& cores) {
  Speeds speeds = read_speeds(folder, cores, "cpufreq/cpuinfo_max_freq");
  if (speeds.size() == cores.count()) {
    return speeds;
  }
  for (const size_t core : numbers_of(cores)) {
    for (const std::string& policy : {fmt::format("{}/cpu{}/cpufreq", folder, core),
                                      fmt::format("{}/cpufreq/policy{}", folder, core)}) {
      if (const uint64_t speed = read_system_number(policy + "/cpuinfo_max_freq")) {
        const CoreSet related = parse_cores(read_system_file(policy + "/related_cpus"));
        for (const size_t sibling : numbers_of(related & cores)) {
          speeds.emplace(sibling, speed);
        }
      }
    }
  }
  return speeds;
}

/// One way to rank the cores.
struct Measure {
  explicit Measure(Speeds given) : speeds(std::move(given)) {
    std::set<uint64_t> levels;
    for (const auto& [core, speed] : speeds) {
      known.set(core);
      levels.insert(speed);
    }
    const auto last_little = std::ranges::adjacent_find(levels, [](uint64_t slow, uint64_t fast) {
      return static_cast<double>(fast) >= static_cast<double>(slow) * kLeastStep;
    });
    if (last_little != levels.end()) {
      little_share = static_cast<double>(*last_little) / static_cast<double>(*levels.rbegin());
      for (const auto& [core, speed] : speeds) {
        little[core] = speed <= *last_little;
      }
    }
  }

  /// Equal capacities prove nothing: they are the kernel's default.
  auto merit(const CoreSet& allowed) const {
    return std::tuple(little.any(), (known & allowed).count());
  }

  Speeds speeds;
  CoreSet known;
  CoreSet little;
  double little_share = 1;  ///< The fastest little core's speed over the fastest core's.
};

CacheBytes read_caches(const std::string& folder, size_t core) {
  constexpr int kMostCaches = 8;
  constexpr uint64_t kMostKibibytes = 16 << 20;
  CacheBytes bytes{};
  for (int index = 0; index < kMostCaches; ++index) {
    const std::string cache = fmt::format("{}/cpu{}/cache/index{}", folder, core, index);
    const uint64_t level = read_system_number(cache + "/level");
    if (level < 1 || level > bytes.size() || read_system_file(cache + "/type") == "Instruction") {
      continue;
    }
    if (std::string size = read_system_file(cache + "/size"); size.ends_with('K')) {
      size.pop_back();
      const uint64_t kibibytes = parse_number(size).value_or(0);
      bytes[level - 1] = kibibytes <= kMostKibibytes ? kibibytes * 1024 : 0;
    }
  }
  return bytes;
}

}  // namespace

Topology::Topology(const std::string& root, const CoreSet& allowed)
    : folder_(root + "/sys/devices/system/cpu") {
  const CoreSet cores = parse_cores(read_system_file(folder_ + "/present")) | allowed;
  const Measure capacity(read_speeds(folder_, cores, "cpu_capacity"));
  const Measure frequency(read_frequencies(folder_, cores));
  // Capacity also counts the work done in a cycle, so it wins a tie.
  const bool by_capacity = capacity.merit(allowed) >= frequency.merit(allowed);
  const Measure& chosen = by_capacity ? capacity : frequency;
  speeds_ = chosen.speeds;
  little_ = chosen.little;
  big_ = chosen.known & ~little_;
  has_weak_cores_ = little_.any() && (!by_capacity || capacity.little_share <= kWeakShare);
}

CacheBytes Topology::caches(const CoreSet& cores) const {
  CacheBytes smallest{};
  std::set<uint64_t> seen;  // One core stands for all of its speed: a server has hundreds.
  for (const size_t core : numbers_of(cores)) {
    if (!seen.insert(speeds_.contains(core) ? speeds_.at(core) : 0).second) {
      continue;
    }
    const CacheBytes own = read_caches(folder_, core);
    for (size_t level = 0; level < own.size(); ++level) {
      if (own[level] != 0 && (smallest[level] == 0 || own[level] < smallest[level])) {
        smallest[level] = own[level];
      }
    }
  }
  return smallest;
}

}  // namespace tenon::core

// What the tuner has found, and its text, which names no plugin build or driver:
//
//   tenon tuning 1
//   PLUGIN: DEVICE <tab> PROBLEM <tab> KERNEL <tab> LEVEL <tab> BUDGET
//
// A problem has a line for each level at which it was searched.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tenon::gpu {

enum class TuningLevel : uint8_t { None, Rapid, Normal, Exhaustive };

std::optional<TuningLevel> tuning_level_named(std::string_view name);

struct TuningResult {
  /// Notes a search that `budget` seconds cut short, or with 0 one that ended by itself.
  void add_search(TuningLevel level, uint32_t budget);

  /// Whether another search, with 0 for no budget, would try no more than an earlier one did.
  bool covers(TuningLevel level, uint32_t budget) const;

  bool operator==(const TuningResult&) const = default;

  std::string kernel;
  /// By level: the most seconds that a search had. 0 if there was none, and the largest number if
  /// one ended by itself.
  std::array<uint32_t, 4> seconds{};
};

/// By device and problem.
using TuningTable = std::map<std::pair<std::string, std::string>, TuningResult>;

std::string format_tuning(const TuningTable& table);

/// Throws Error(TENON_INVALID), naming `source` and the line.
TuningTable parse_tuning(std::string_view text, const std::string& source);

/// Of two kernels for a problem, the added one stays unless the other had the longer search.
void merge_tuning(TuningTable& table, const TuningTable& added);

/// Nothing if there is no such file. Throws Error(TENON_INVALID) for one that cannot be read.
std::optional<TuningTable> read_tuning_file(const std::string& path);

/// Throws Error(TENON_INVALID) unless add_to_tuning_file is likely to succeed.
void check_tuning_destination(const std::string& path);

/// Merges results into a file, which is replaced whole. Processes may do so at the same time.
void add_to_tuning_file(const std::string& name, const TuningTable& added);

}  // namespace tenon::gpu

// What the tuner has found, and its text, which names no plugin build or driver:
//
//   tenon tuning 1
//   PLUGIN: DEVICE <tab> PROBLEM <tab> KERNEL <tab> LEVEL <tab> BUDGET
#pragma once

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
  std::string kernel;
  TuningLevel level = TuningLevel::None;
  /// The budget in seconds that cut the search short, or 0 if it ended by itself.
  uint32_t exhausted_budget = 0;

  /// Whether another search, with 0 for no budget, would try no more than this one did.
  bool covers(TuningLevel other_level, uint32_t budget) const;

  bool operator==(const TuningResult&) const = default;
};

/// By device and problem.
using TuningTable = std::map<std::pair<std::string, std::string>, TuningResult>;

std::string format_tuning(const TuningTable& table);

/// Throws Error(TENON_INVALID), naming `source` and the line.
TuningTable parse_tuning(std::string_view text, const std::string& source);

/// Keeps the result of the longer search where both have one, and otherwise the added one.
void merge_tuning(TuningTable& table, const TuningTable& added);

/// Nothing if there is no such file. Throws Error(TENON_INVALID) for one that cannot be read.
std::optional<TuningTable> read_tuning_file(const std::string& path);

/// Throws Error(TENON_INVALID) unless add_to_tuning_file is likely to succeed.
void check_tuning_destination(const std::string& path);

/// Merges results into a file, which is replaced whole. Processes may do so at the same time.
void add_to_tuning_file(const std::string& path, const TuningTable& added);

}  // namespace tenon::gpu

// Measuring time and memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace tenon::tools {

class Stopwatch {
 public:
  double elapsed_ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Repetition {
  size_t warmup = 2;
  /// Without it, as many as fit in two seconds, but from 5 to 1000.
  std::optional<size_t> repeats;
};

/// Calls `work` for the warm-up and then for each repeat, and returns the repeats' times in ms.
/// Between calls, outside the timing, `progress` is told how many are done, the warm-up included.
std::vector<double> time_repeatedly(const Repetition& repetition, const std::function<void()>& work,
                                    const std::function<void(size_t)>& progress);

struct Statistics {
  double min = 0;
  double median = 0;
  double mean = 0;
  double p99 = 0;  ///< By nearest rank, so it equals `max` below 100 samples.
  double max = 0;
};

/// All zero if there are no samples.
Statistics statistics_of(std::vector<double> samples);

/// The most memory that this process has had resident, mapped files included.
size_t peak_resident_bytes();

}  // namespace tenon::tools

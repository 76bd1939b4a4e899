// The times of a model's steps over several profiled runs.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/command/trace.hpp"

namespace tenon::tools {

/// One thing's time, or the sum of several things' times in the same runs.
struct Timing {
  double ms = 0;                ///< The median; of a sum, the sum of the medians.
  std::vector<double> samples;  ///< One a run.

  static Timing of(std::vector<double> samples);
  void operator+=(const Timing& other);

  /// The samples' median distance from their median. NaN for one sample, which shows no noise.
  double noise_ms() const;
};

struct TimedStep {
  Step step;
  Timing time;
};

struct Profile {
  std::vector<TimedStep> steps;
  Timing run;
  Timing transfers;
  Timing waiting;  ///< For a device, so it overlaps the steps and the transfers.
  Timing host;     ///< What a run takes beyond its steps and transfers.

  /// Whether a backend reported transfers or waiting.
  bool has_device_times() const { return transfers.ms + waiting.ms > 0; }
};

/// Which steps run can differ between runs that draw random numbers; an absent step takes no time.
class StepTimes {
 public:
  void add(const Trace& trace);
  Profile finish() &&;

 private:
  Profile profile_;
  std::map<std::pair<std::string, size_t>, size_t> positions_;
};

}  // namespace tenon::tools

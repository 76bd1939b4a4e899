#include "tools/command/step_times.hpp"

#include <algorithm>
#include <cmath>

#include "tools/timing/timing.hpp"

namespace tenon::tools {

Timing Timing::of(std::vector<double> samples) {
  const double median = statistics_of(samples).median;
  return {median, std::move(samples)};
}

void Timing::operator+=(const Timing& other) {
  ms += other.ms;
  samples.resize(std::max(samples.size(), other.samples.size()));
  for (size_t run = 0; run < other.samples.size(); ++run) {
    samples[run] += other.samples[run];
  }
}

double Timing::noise_ms() const {
  if (samples.size() == 1) {
    return NAN;
  }
  const double median = statistics_of(samples).median;
  std::vector<double> distances = samples;
  for (double& distance : distances) {
    distance = std::abs(distance - median);
  }
  return statistics_of(std::move(distances)).median;
}

void StepTimes::add(const Trace& trace) {
  const size_t run = profile_.run.samples.size();
  std::map<std::string, size_t> occurrences;
  double steps_ms = 0;
  for (const Step& step : trace.steps) {
    const auto key = std::pair(step.name, occurrences[step.name]++);
    const auto [entry, is_new] = positions_.try_emplace(key, profile_.steps.size());
    if (is_new) {
      profile_.steps.push_back({step, {}});
    }
    std::vector<double>& samples = profile_.steps[entry->second].time.samples;
    samples.resize(run);
    samples.push_back(step.report["ms"].number());
    steps_ms += samples.back();
  }
  const double run_ms = trace.report["total_ms"].number();
  profile_.run.samples.push_back(run_ms);
  const double transfer_ms = trace.sum_over_backends("transfer_ms");
  profile_.transfers.samples.push_back(transfer_ms);
  profile_.waiting.samples.push_back(trace.sum_over_backends("wait_ms"));
  profile_.host.samples.push_back(std::max(run_ms - steps_ms - transfer_ms, 0.0));
}

Profile StepTimes::finish() && {
  for (TimedStep& timed : profile_.steps) {
    timed.time.samples.resize(profile_.run.samples.size());
    timed.time = Timing::of(timed.time.samples);
  }
  for (Timing* timing : {&profile_.run, &profile_.transfers, &profile_.waiting, &profile_.host}) {
    *timing = Timing::of(timing->samples);
  }
  return std::move(profile_);
}

}  // namespace tenon::tools

#include "tools/timing/timing.hpp"

#include <algorithm>
#include <fstream>
#include <numeric>
#include <string>

#include <sys/resource.h>

namespace tenon::tools {
namespace {

bool is_enough(const Repetition& repetition, size_t done, double elapsed_ms) {
  if (repetition.repeats) {
    return done >= *repetition.repeats;
  }
  return done >= 1000 || (done >= 5 && elapsed_ms >= 2000);
}

}  // namespace

std::vector<double> time_repeatedly(const Repetition& repetition, const std::function<void()>& work,
                                    const std::function<void(size_t)>& progress) {
  for (size_t done = 0; done < repetition.warmup; ++done) {
    progress(done);
    work();
  }
  std::vector<double> times;
  const Stopwatch all;
  while (!is_enough(repetition, times.size(), all.elapsed_ms())) {
    progress(repetition.warmup + times.size());
    const Stopwatch one;
    work();
    times.push_back(one.elapsed_ms());
  }
  return times;
}

Statistics statistics_of(std::vector<double> samples) {
  if (samples.empty()) {
    return {};
  }
  std::ranges::sort(samples);
  const size_t count = samples.size();
  const double mean =
      std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(count);
  return {.min = samples.front(),
          .median = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
          .mean = std::clamp(mean, samples.front(), samples.back()),
          .p99 = samples[(count * 99 + 99) / 100 - 1],
          .max = samples.back()};
}

size_t peak_resident_bytes() {
  // getrusage comes second because it also counts the program that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    size_t kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) {
      return kibibytes * 1024;
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

}  // namespace tenon::tools

// Loading a model and timing its runs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/benchmark_bin/flags.hpp"
#include "tools/benchmark_bin/validation_set.hpp"
#include "tools/command/step_times.hpp"
#include "tools/timing/timing.hpp"

namespace tenon::tools::benchmark {

struct Measurement {
  double init_ms = 0;
  double first_ms = 0;  ///< The very first run, be it a warm-up or a repeat.
  Statistics repeats_ms;
  size_t init_bytes = 0;  ///< The peak of resident memory, once the model has loaded.
  size_t peak_bytes = 0;
  std::vector<Tensor> outputs;  ///< Of the last repeat.
  Trace trace;                  ///< Of a further run, which is in none of the figures.
  std::optional<Profile> profile;
};

/// With a validation set, each run takes its next picture, and the repeats are scored.
Measurement measure(const Flags& flags, const std::string& path, const Options& options,
                    std::optional<ValidationSet>& validation);

}  // namespace tenon::tools::benchmark

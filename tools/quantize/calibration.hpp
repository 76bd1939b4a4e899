// Runs the float graph on every sample, and keeps statistics whose size does not grow with them.
#pragma once

#include <map>
#include <span>

#include "schedule/options.hpp"
#include "tools/quantize/assignment.hpp"
#include "tools/quantize/histogram.hpp"
#include "tools/quantize/input_means.hpp"
#include "tools/quantize/request.hpp"

namespace tenon::quantize {

/// What every run of the samples needs.
struct Testbed {
  const core::Options& options;
  const Samples& samples;
  const Progress& progress;
};

struct Calibration {
  std::map<ValueId, Histogram> histograms;  ///< For each value that the assignment quantizes.
  std::map<size_t, InputMeans> means;       ///< For each Layer, by unit.
};

/// Fails, naming the sample and the value, if one of those values is NaN or infinite.
Calibration calibrate(const Graph& graph, std::span<const Unit> units, const Assignment& assignment,
                      const Testbed& testbed);

}  // namespace tenon::quantize

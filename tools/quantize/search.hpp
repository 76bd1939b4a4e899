// Finds which layers to keep in float so that the outputs' error meets a bound.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "tools/quantize/calibrated_graph.hpp"
#include "tools/quantize/measurement.hpp"

namespace tenon::quantize {

struct Choice {
  std::set<size_t> kept;
  Measurement measurement;  ///< Of that very graph, on every sample.
  double all_int8_error = 0;
  std::map<size_t, double> sensitivities;  ///< Empty if no layer had to be kept.
};

/// Fails if the bound is not met even with one layer left in int8.
Choice choose_float_layers(const CalibratedGraph& calibrated, std::optional<double> max_error,
                           const Testbed& testbed);

/// 0, 1, ..., up to the last sample.
std::vector<size_t> every_sample(const Samples& samples);

}  // namespace tenon::quantize

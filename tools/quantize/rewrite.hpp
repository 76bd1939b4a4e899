// Puts a float graph into QDQ form.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "tools/quantize/assignment.hpp"
#include "tools/quantize/encodings.hpp"
#include "tools/quantize/weights.hpp"

namespace tenon::quantize {

struct Int8Layer {
  Int8Weights weights;
  std::vector<double> bias_correction;  ///< May be empty.
};

/// `layers` is by unit. `graph` may have more outputs than the units were found for.
Graph rewrite(const Graph& graph, std::span<const Unit> units, const Assignment& assignment,
              const Encodings& encodings, const std::map<size_t, Int8Layer>& layers);

}  // namespace tenon::quantize

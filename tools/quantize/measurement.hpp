// How far a quantized graph's outputs are from the float graph's.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "tools/quantize/calibration.hpp"
#include "tools/quantize/runner.hpp"

namespace tenon::quantize {

struct Measurement {
  /// Over all the samples together: the relative L2 error of a float output, and the share of
  /// elements that differ for any other.
  std::vector<double> by_output;
  std::vector<double> by_sample;  ///< The greatest among the outputs.

  double worst() const;
};

/// Compares graphs with one float graph, whose outputs it remembers while they fit in
/// `cache_bytes`.
class Yardstick {
 public:
  Yardstick(Graph float_graph, const Testbed& testbed, size_t cache_bytes);

  Measurement measure(Graph graph, std::span<const size_t> samples, const Progress& progress,
                      std::string_view task);

 private:
  std::vector<TensorView> expected(size_t index, const Sample& sample);

  const Testbed& testbed_;
  Runner runner_;
  size_t free_bytes_;
  std::map<size_t, std::vector<tools::Tensor>> cache_;
};

}  // namespace tenon::quantize

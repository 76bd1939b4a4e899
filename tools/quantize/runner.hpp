#pragma once

#include <span>
#include <string>
#include <vector>

#include "schedule/session.hpp"
#include "tools/quantize/request.hpp"
#include "tools/quantize/units.hpp"

namespace tenon::quantize {

struct Sample {
  Sample(const Samples& samples, size_t index)
      : name(samples.names[index]), inputs(samples.read(index)) {}

  std::string name;
  std::vector<tools::Tensor> inputs;
};

/// Runs a graph as a loaded model would.
class Runner {
 public:
  Runner(Graph graph, const core::Options& options);

  /// The outputs last until the next run. A failure names the sample.
  std::vector<TensorView> run(const Sample& sample);

 private:
  core::Session session_;
};

/// The graph with these values as its only outputs.
Graph with_outputs(Graph graph, std::vector<ValueId> outputs);

}  // namespace tenon::quantize

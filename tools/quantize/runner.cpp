#include "tools/quantize/runner.hpp"

#include <utility>

#include "tools/failure.hpp"

namespace tenon::quantize {

Runner::Runner(Graph graph, const core::Options& options)
    : session_(std::make_shared<const core::Model>(core::source_of(std::move(graph)), options)) {}

std::vector<TensorView> Runner::run(const Sample& sample) {
  std::vector<tenon_tensor> inputs;
  inputs.reserve(sample.inputs.size());
  for (const tools::Tensor& input : sample.inputs) {
    inputs.push_back(input.view());
  }
  try {
    session_.run(inputs);
  } catch (const Error& error) {
    tools::fail("cannot run the sample \"{}\": {}", sample.name, error.what());
  }
  return {session_.outputs().begin(), session_.outputs().end()};
}

Graph with_outputs(Graph graph, std::vector<ValueId> outputs) {
  graph.outputs = std::move(outputs);
  return graph;
}

}  // namespace tenon::quantize

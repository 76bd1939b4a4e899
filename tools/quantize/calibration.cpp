#include "tools/quantize/calibration.hpp"

#include <algorithm>

#include "tools/failure.hpp"
#include "tools/quantize/runner.hpp"

namespace tenon::quantize {
namespace {

[[noreturn]] void refuse_values(const Graph& graph, ValueId value, const Sample& sample) {
  const NodeId producer = graph.values[value].producer;
  const std::string place = producer == core::kNoNode
                                ? fmt::format("the input \"{}\"", graph.values[value].name)
                                : "the result of " + graph.nodes[producer].label();
  tools::fail(
      "with the sample \"{}\", {} holds NaN or infinity, which has no int8 range; remove the "
      "sample, or check how it was prepared",
      sample.name, place);
}

}  // namespace

Calibration calibrate(const Graph& graph, std::span<const Unit> units, const Assignment& assignment,
                      const Testbed& testbed) {
  std::vector<ValueId> watched;
  for (ValueId value = 0; value < graph.values.size(); ++value) {
    if (assignment.storage[value] != Storage::Float) {
      watched.push_back(value);
    }
  }
  Runner runner(with_outputs(graph, watched), testbed.options);
  Calibration calibration;
  const size_t count = testbed.samples.names.size();
  for (size_t index = 0; index < count; ++index) {
    testbed.progress("Calibrating", index, count);
    const Sample sample(testbed.samples, index);
    const std::vector<TensorView> results = runner.run(sample);
    for (size_t i = 0; i < watched.size(); ++i) {
      if (!calibration.histograms[watched[i]].add(results[i].elements<float>())) {
        refuse_values(graph, watched[i], sample);
      }
    }
    for (size_t i = 0; i < units.size(); ++i) {
      if (units[i].role == Role::Layer) {
        const Node& layer = graph.nodes[units[i].head];
        const auto input = std::ranges::lower_bound(watched, layer.inputs[0]) - watched.begin();
        calibration.means[i].add(layer, graph.values[layer.inputs[1]].constant->extents(),
                                 results[static_cast<size_t>(input)]);
      }
    }
  }
  return calibration;
}

}  // namespace tenon::quantize

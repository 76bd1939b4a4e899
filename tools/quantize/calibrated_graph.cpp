#include "tools/quantize/calibrated_graph.hpp"

#include <algorithm>
#include <utility>

#include "tools/failure.hpp"
#include "tools/quantize/runner.hpp"

namespace tenon::quantize {
namespace {

[[noreturn]] void refuse_lack_of_layers(const Graph& graph) {
  std::string hint;
  if (const auto product = std::ranges::find_if(graph.nodes, is_product);
      product != graph.nodes.end()) {
    hint = fmt::format("; {} is left out because {}", product->label(),
                       obstacle_to_int8(graph, *product));
  } else if (std::ranges::any_of(graph.nodes, &Node::is_control)) {
    hint = "; the bodies of If and Loop are left in float";
  }
  tools::fail(
      "the model has nothing to quantize: no Conv or MatMul with constant float32 weights{}", hint);
}

}  // namespace

CalibratedGraph::CalibratedGraph(Graph graph, const Recipe& recipe, const Testbed& testbed)
    : graph_(std::move(graph)), units_(find_units(graph_)), whole_(assign(graph_, units_, {})) {
  if (std::ranges::count(units_, Role::Layer, &Unit::role) == 0) {
    refuse_lack_of_layers(graph_);
  }
  Calibration calibration = calibrate(graph_, units_, whole_, testbed);
  histograms_ = std::move(calibration.histograms);
  for (const auto& [value, histogram] : histograms_) {
    testbed.progress("Choosing ranges", ranges_.size(), histograms_.size());
    ranges_[value] = choose_range(histogram, recipe);
  }

  std::map<std::pair<ValueId, size_t>, Int8Weights> shared;
  for (const auto& [index, means] : calibration.means) {
    testbed.progress("Rounding weights", layers_.size(), calibration.means.size());
    const Node& node = graph_.nodes[units_[index].head];
    const std::pair key(node.inputs[1], channel_axis(graph_, node));
    if (!shared.contains(key)) {
      shared.emplace(key, quantize_weights(*graph_.values[key.first].constant, key.second));
    }
    Int8Layer layer{shared.at(key), {}};
    if (recipe.corrects_bias) {
      layer.bias_correction = bias_correction(graph_, node, layer.weights, means);
    }
    layers_.emplace(index, std::move(layer));
  }
}

std::vector<size_t> CalibratedGraph::layers() const {
  std::vector<size_t> indices;
  indices.reserve(layers_.size());
  for (const auto& [index, layer] : layers_) {
    indices.push_back(index);
  }
  return indices;
}

Graph CalibratedGraph::keeping(const std::set<size_t>& kept, std::vector<ValueId> outputs) const {
  const Assignment assignment = assign(graph_, units_, kept);
  return rewrite(with_outputs(graph_, std::move(outputs)), units_, assignment,
                 choose_encodings(units_, assignment, ranges_), layers_);
}

Graph CalibratedGraph::isolating(size_t layer) const {
  return rewrite(graph_, units_, isolate(units_, whole_, layer),
                 choose_encodings(units_, whole_, ranges_), layers_);
}

std::map<size_t, Int8Details> CalibratedGraph::details(const std::set<size_t>& kept) const {
  const Encodings encodings = choose_encodings(units_, assign(graph_, units_, kept), ranges_);
  std::map<size_t, Int8Details> details;
  for (const auto& [index, layer] : layers_) {
    if (!kept.contains(index)) {
      const ValueId input = units_[index].operands[0];
      const Encoding encoding = encodings.at(input);
      details[index] = {encoding, encoding_error(histograms_.at(input), encoding),
                        layer.weights.error};
    }
  }
  return details;
}

bool CalibratedGraph::saw_only_zeros(size_t layer) const {
  return ranges_.at(units_[layer].operands[0]).width() == 0;
}

}  // namespace tenon::quantize

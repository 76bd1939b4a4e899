#include "tools/quantize/quantizer.hpp"

#include <algorithm>

#include "formats/tenon/writer.hpp"
#include "graph/builder.hpp"
#include "passes/simplify.hpp"
#include "tools/failure.hpp"
#include "tools/quantize/search.hpp"

namespace tenon::quantize {
namespace {

core::Options core_options(const RunOptions& given) {
  core::Options options;
  for (const auto& [key, value] : given.values) {
    options.set(key, value);
  }
  options.plugin_folders = given.plugin_folders;
  options.log = {given.log_level, given.log_sink, nullptr};
  return options;
}

/// Imports for any size if it can, else for the first sample's ranks, else for its sizes.
Graph import_graph(const core::Source& source, core::Evaluator& evaluator, const Testbed& testbed,
                   std::vector<std::string>& warnings) {
  const Sample first(testbed.samples, 0);
  std::vector<core::Extents> open;
  std::vector<core::Extents> sizes;
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const std::span<const int64_t> extents = first.inputs[i].view().extents();
    sizes.emplace_back(extents.begin(), extents.end());
    open.push_back(source.inputs[i].extents_for(extents));
  }
  try {
    return source.import(evaluator, open);
  } catch (const core::NeedsSizes& need) {
    if (open == sizes) {
      throw;
    }
    warnings.push_back(
        fmt::format("the quantized model takes only the sizes of the sample \"{}\", because {}",
                    first.name, need.what()));
    // At once, since it explains why a sample of another size is refused.
    core::Log(testbed.options.log).write(TENON_LOG_WARNING, warnings.back());
  }
  return source.import(evaluator, sizes);
}

/// The model's ports, with the types and sizes that the graph gives them.
std::vector<core::Port> ports_of(const Graph& graph, std::span<const ValueId> values,
                                 std::vector<core::Port> ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    ports[i].dtype = graph.values[values[i]].dtype;
    ports[i].extents = core::fixed_extents(graph.values[values[i]].shape);
  }
  return ports;
}

/// Making outputs of the layers' results may undo fusions, so this is a run of its own.
std::vector<LayerReport> report_layers(const CalibratedGraph& calibrated, const Choice& choice,
                                       const Testbed& testbed) {
  const Graph& graph = calibrated.graph();
  const std::map<size_t, Int8Details> details = calibrated.details(choice.kept);
  std::vector<LayerReport> layers;
  std::vector<ValueId> results;
  for (size_t i = 0; i < calibrated.units().size(); ++i) {
    const Node& node = graph.nodes[calibrated.units()[i].head];
    if (!is_product(node)) {
      continue;
    }
    results.push_back(calibrated.units()[i].result);
    LayerReport& layer = layers.emplace_back(LayerReport{node.name, std::string(name_of(node.op))});
    if (details.contains(i)) {
      layer.int8 = details.at(i);
    } else {
      layer.reason = choice.kept.contains(i) ? "it is sensitive" : obstacle_to_int8(graph, node);
    }
    if (choice.sensitivities.contains(i)) {
      layer.sensitivity = choice.sensitivities.at(i);
    }
  }
  const Measurement measurement =
      Yardstick(with_outputs(graph, results), testbed, 0)
          .measure(calibrated.keeping(choice.kept, results), every_sample(testbed.samples),
                   testbed.progress, "Comparing layers");
  for (size_t i = 0; i < layers.size(); ++i) {
    layers[i].error = measurement.by_output[i];
  }
  return layers;
}

void warn_of_idle_layers(const CalibratedGraph& calibrated, const Choice& choice,
                         std::vector<std::string>& warnings) {
  for (const size_t layer : calibrated.layers()) {
    if (calibrated.saw_only_zeros(layer) && !choice.kept.contains(layer)) {
      warnings.push_back(fmt::format(
          "the input of {} is 0 in every sample, so its range is a guess; add samples that use it",
          calibrated.graph().nodes[calibrated.units()[layer].head].label()));
    }
  }
}

}  // namespace

struct Quantizer::State {
  core::Source source;
  core::Options options;
  core::BackendList backends{options, core::Log(options.log)};
  core::ConstantEvaluator evaluator{backends.reference()};
  Graph result{};
};

Quantizer::Quantizer(const std::string& model, const RunOptions& options)
    : state_(new State{core::open_model_file(model), core_options(options)}) {}

Quantizer::~Quantizer() = default;

std::vector<TensorView> Quantizer::inputs() const {
  std::vector<TensorView> views;
  for (const core::Port& port : state_->source.inputs) {
    TensorView& view =
        views.emplace_back(*port.dtype, std::span<const int64_t>(), nullptr, port.name.c_str());
    view.shape = port.extents ? port.extents->data() : nullptr;
    view.rank = port.extents ? static_cast<int32_t>(port.extents->size()) : -1;
  }
  return views;
}

Report Quantizer::quantize(const Samples& samples, const Recipe& recipe, const Progress& progress) {
  auto& [source, options, backends, evaluator, result] = *state_;
  Report report;
  report.warnings = backends.warnings;
  const Testbed testbed{options, samples, progress};
  Graph graph = import_graph(source, evaluator, testbed, report.warnings);
  if (is_quantized(graph)) {
    tools::fail("the model is quantized already; run it as it is, or start from its float version");
  }
  const CalibratedGraph calibrated(core::simplify(std::move(graph), evaluator, options.disabled),
                                   recipe, testbed);
  const Choice choice = choose_float_layers(calibrated, recipe.max_error, testbed);

  // The graph that was measured went through the passes as it loaded, and a file's does not.
  result = core::simplify(calibrated.keeping(choice.kept), evaluator, options.disabled);

  report.layers = report_layers(calibrated, choice, testbed);
  for (size_t i = 0; i < source.outputs.size(); ++i) {
    report.outputs.push_back({source.outputs[i].name, choice.measurement.by_output[i]});
  }
  report.error = choice.measurement.worst();
  report.all_int8_error = choice.all_int8_error;
  report.kept_in_float = choice.kept.size();
  warn_of_idle_layers(calibrated, choice, report.warnings);
  return report;
}

uint64_t Quantizer::save(const std::string& path) const {
  const Graph& graph = state_->result;
  return core::write_tenon_file(path, graph, ports_of(graph, graph.inputs, state_->source.inputs),
                                ports_of(graph, graph.outputs, state_->source.outputs));
}

}  // namespace tenon::quantize

#include "audit.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "loader/catalog.hpp"
#include "schedule/model.hpp"
#include "setup.hpp"
#include "stand_in.hpp"

namespace tenon::conform {
namespace {

using namespace contract;

/// One node of a graph, as a graph.
class LoneNode {
 public:
  LoneNode(const tenon_graph& whole, uint32_t index) : node_(*whole.nodes[index]) {
    const auto add = [&](uint32_t id) {
      const auto local = static_cast<uint32_t>(std::ranges::find(ids_, id) - ids_.begin());
      if (id != TENON_NO_VALUE && local == ids_.size()) {
        ids_.push_back(id);
        values_.push_back(whole.values[id]);
      }
      operands_.push_back(id != TENON_NO_VALUE ? local : id);
    };
    std::for_each_n(node_.inputs, node_.input_count, add);
    for (uint32_t i = 0; i < values_.size(); ++i) {
      if (values_[i]->is_constant == 0) {
        inputs_.push_back(i);
      }
    }
    std::for_each_n(node_.outputs, node_.output_count, add);
    node_.inputs = operands_.data();
    node_.outputs = operands_.data() + node_.input_count;
    graph_.value_count = static_cast<uint32_t>(values_.size());
    graph_.node_count = 1;
    graph_.input_count = static_cast<uint32_t>(inputs_.size());
    graph_.output_count = node_.output_count;
    graph_.values = values_.data();
    graph_.nodes = &nodes_;
    graph_.inputs = inputs_.data();
    graph_.outputs = node_.outputs;
  }

  LoneNode(const LoneNode&) = delete;
  LoneNode& operator=(const LoneNode&) = delete;

  const tenon_graph& graph() const { return graph_; }

  /// What each of the graph's inputs holds, among values by their numbers in the whole.
  Operands pick_inputs(const std::map<uint32_t, std::string>& values) const {
    Operands picked;
    for (const uint32_t input : inputs_) {
      picked.push_back(values.at(ids_[input]));
    }
    return picked;
  }

 private:
  tenon_node node_;
  const tenon_node* nodes_ = &node_;
  std::vector<uint32_t> ids_;
  std::vector<const tenon_value*> values_;
  std::vector<uint32_t> operands_;
  std::vector<uint32_t> inputs_;
  tenon_graph graph_{sizeof(tenon_graph)};
};

/// For each value that is no output, the last node that reads it.
std::map<uint32_t, uint32_t> last_readers(const tenon_graph& graph) {
  std::map<uint32_t, uint32_t> readers;
  for (uint32_t i = 0; i < graph.node_count; ++i) {
    std::for_each_n(graph.nodes[i]->inputs, graph.nodes[i]->input_count,
                    [&](uint32_t input) { readers[input] = i; });
  }
  std::for_each_n(graph.outputs, graph.output_count, [&](uint32_t id) { readers.erase(id); });
  return readers;
}

class Auditor {
 public:
  Auditor(const Audit& audit, Setup& setup)
      : audit_(audit), treatment_{"", &setup.shared(), setup.usual_conditions()} {
    treatment_.conditions.order = Order::Reversed;
    treatment_.ask = [this](const tenon_graph& graph, uint32_t node) {
      GraphCopy lent(LoneNode(graph, node).graph());
      return at(graph.nodes[node]->name, [&] { return treatment_.backend->ask(lent, 0); });
    };
    treatment_.run_uncompiled = [this](const tenon_graph& graph, const Operands& inputs) {
      return run_by_nodes(graph, inputs);
    };
    // The later runs of a loop's body.
    treatment_.compile = [this](Partition partition, const Partition* /*earlier*/) {
      return at("", [&] { return compile(partition); });
    };
    treatment_.run = [this](const Program& program, const Operands& inputs) {
      return at("", [&] { return Launch(program, program.create_runner(), inputs).run({}); });
    };
  }

  const Treatment& treatment() const { return treatment_; }
  const std::string& node() const { return node_; }

 private:
  template <typename Work>
  std::invoke_result_t<Work> at(const char* node, const Work& work) {
    node_ = node;
    audit_.announce(node);
    auto result = work();
    audit_.announce(nullptr);
    return result;
  }

  std::unique_ptr<Program> compile(Partition partition) const {
    return std::make_unique<Program>(*treatment_.backend, partition, treatment_.conditions);
  }

  Operands run_by_nodes(const tenon_graph& graph, const Operands& inputs) {
    std::map<uint32_t, std::string> values;
    for (uint32_t i = 0; i < graph.input_count; ++i) {
      values[graph.inputs[i]] = inputs[i];
    }
    const std::map<uint32_t, uint32_t> readers = last_readers(graph);
    for (uint32_t index = 0; index < graph.node_count; ++index) {
      const LoneNode lone(graph, index);
      Operands results = at(graph.nodes[index]->name, [&] {
        return run_twice(*compile({lone.graph(), false}), lone.pick_inputs(values),
                         treatment_.conditions);
      });
      for (size_t i = 0; i < results.size(); ++i) {
        values[graph.nodes[index]->outputs[i]] = std::move(results[i]);
      }
      std::erase_if(values, [&](const auto& value) {
        return readers.contains(value.first) && readers.at(value.first) == index;
      });
    }
    Operands outputs;
    std::for_each_n(graph.outputs, graph.output_count,
                    [&](uint32_t id) { outputs.push_back(std::move(values.at(id))); });
    return outputs;
  }

  const Audit& audit_;
  Treatment treatment_;
  std::string node_;
};

Candidate candidate_of(const std::string& plugin, core::Options options) {
  constexpr std::array kPrecisions{"auto", "fp32", "fp16"};
  return {core::Catalog({}, options.plugin_folders).find(plugin),
          options.device,
          kPrecisions.at(static_cast<size_t>(options.precision)),
          options.settings[plugin],
          "",
          options.cache.is_enabled ? options.cache.folder : ""};
}

/// The graph that backends get, after the passes that `given` leaves on.
Graph load_graph(const Audit& audit, const core::Options& given, std::span<const Tensor> inputs) {
  core::Options options;
  options.backends = {"reference"};
  options.plugin_folders = given.plugin_folders;
  options.disabled = given.disabled;
  options.log.min_level = TENON_LOG_ERROR;
  const core::Model model(core::open_model_file(audit.model), options);
  std::vector<Extents> extents(inputs.size());
  std::ranges::transform(inputs, extents.begin(), &Tensor::extents);
  return model.to_executable(model.portable_graph(extents));
}

}  // namespace

std::optional<Breach> perform(const Audit& audit) {
  core::Options options;
  for (const auto& [key, value] : audit.options) {
    options.set(key, value);
  }
  plugin_folders() = options.plugin_folders = audit.folders;
  std::vector<Tensor> inputs;
  for (const tenon_tensor& input : audit.inputs) {
    inputs.emplace_back(DType{input.dtype}, Extents(input.shape, input.shape + input.rank),
                        input.data, nullptr);
  }
  const Graph graph = load_graph(audit, options, inputs);

  audit.announce("");
  Setup setup(candidate_of(audit.plugin, options));
  audit.announce(nullptr);
  Auditor auditor(audit, setup);
  try {
    StandIn(graph, setup.device().layout, auditor.treatment()).run(inputs);
  } catch (const Fault& found) {
    // These are the fault of the inputs, or of the device's limits.
    const tenon_status status = found.status();
    if (status == TENON_INVALID || status == TENON_UNSUPPORTED || status == TENON_OUT_OF_MEMORY) {
      throw;
    }
    return Breach{auditor.node(), found.word(), found.what()};
  }
  return std::nullopt;
}

}  // namespace tenon::conform

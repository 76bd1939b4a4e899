#include "schedule/model.hpp"

#include <algorithm>
#include <utility>

#include "cache/disk_cache.hpp"
#include "formats/tenon/reader.hpp"
#include "graph/builder.hpp"
#include "graph/errors.hpp"
#include "passes/simplify.hpp"
#include "schedule/saved_sections.hpp"

namespace tenon::core {
namespace {

constexpr size_t kVariantsKept = 8;

Port port_of(std::string name, const Value& value) {
  return {std::move(name), value.dtype, fixed_extents(value.shape)};
}

/// Of the nodes that one operator of the file became, the last gives its result.
std::span<const ValueId> results_of(const Graph& graph, const std::string& name) {
  const auto found = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(),
                                  [&](const Node& node) { return node.name == name; });
  return found == graph.nodes.rend() ? std::span<const ValueId>() : found->outputs;
}

/// With one output for each name, which is empty if this graph lacks the node.
void watch_first_results(Graph& graph, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::span<const ValueId> results = results_of(graph, name);
    graph.outputs.push_back(results.empty() ? static_cast<ValueId>(graph.values.size())
                                            : results[0]);
    if (results.empty()) {
      graph.values.push_back({{DType::Float32, {0}}, name, Tensor(DType::Float32, {0}), kNoNode});
    }
  }
}

}  // namespace

Model::Model(Source source, Options options)
    : source_(std::move(source)),
      options_(std::move(options)),
      log_(options_.log),
      backends_(options_, log_),
      evaluator_(backends_.reference()),
      context_{backends_, evaluator_, log_, options_},
      variants_(kVariantsKept) {
  for (const std::string& warning : backends_.warnings) {
    warn(warning);
  }
  if (!options_.params.empty() && !source_.is_paddle) {
    warn("the option params is ignored, since it is only for a Paddle model");
  }
  if (source_.saved) {
    use_saved();
  }
  try {
    std::vector<Extents> declared;
    for (const Port& input : source_.inputs) {
      if (!input.extents) {
        throw NeedsSizes(fmt::format("the rank of \"{}\" is open", input.name));
      }
      declared.push_back(*input.extents);
    }
    adopt(import(declared));
  } catch (const NeedsSizes& need) {
    if (std::ranges::all_of(source_.inputs, &Port::is_fixed)) {
      throw unsupported("a rank in this model depends on data: {}", need.what());
    }
    log_.write(TENON_LOG_INFO, fmt::format("importing again for each input size: {}", need.what()));
    for (const std::string& name : options_.watched) {
      source_.outputs.push_back({name, std::nullopt, std::nullopt});
    }
  }
}

void Model::use_saved() {
  attach_sections(source_.saved, backends_, options_,
                  [this](const std::string& warning) { warn(warning); });
  const auto is_disabled = [&](std::string_view pass) { return options_.disabled.contains(pass); };
  if (std::ranges::any_of(simplifying_pass_names(), is_disabled)) {
    warn(fmt::format(
        "the graph passes ran when {} was made, so they cannot be disabled; use the original model",
        source_.saved->subject));
  }
}

Graph Model::import(std::span<const Extents> inputs) const {
  if (source_.saved) {
    return source_.saved->graph_for(inputs);  // The backends check its weights as they need them.
  }
  return simplify(source_.import(evaluator_, inputs), evaluator_, options_.disabled);
}

Graph Model::to_executable(Graph portable) const {
  size_t in_float = 0;
  Graph graph = form_quantized_nodes(std::move(portable), evaluator_, options_.disabled, in_float);
  if (in_float != 0 && !options_.disabled.contains("fold_quantization")) {
    warn(fmt::format(
        "the quantized weights of {} Conv or MatMul nodes are expanded to floats, and run no "
        "faster than those; int8 needs both factors in 8 bits with constant float32 scales, one "
        "for the input and one for each output",
        in_float));
  }
  return graph;
}

std::shared_ptr<const Function> Model::make_function(Graph graph,
                                                     const PlanningContext& context) const {
  return std::make_shared<const Function>(std::make_shared<const Graph>(std::move(graph)), context);
}

void Model::adopt(Graph graph) {
  if (!takes_other_extents()) {
    source_.import = nullptr;  // Frees whatever the graph does not use.
  }
  portable_ = graph;
  graph = to_executable(std::move(graph));
  for (size_t i = 0; i < source_.outputs.size(); ++i) {
    source_.outputs[i] = port_of(source_.outputs[i].name, graph.values[graph.outputs[i]]);
  }
  for (const std::string& name : options_.watched) {
    const std::span<const ValueId> results = results_of(graph, name);
    if (results.empty()) {
      log_.write(TENON_LOG_INFO, fmt::format("there is no node \"{}\" to watch", name));
    }
    for (const ValueId result : results) {
      graph.outputs.push_back(result);
      source_.outputs.push_back(port_of(graph.values[result].name, graph.values[result]));
    }
  }
  general_ = make_function(std::move(graph), context_);
}

std::vector<Extents> Model::ranks_of(const std::vector<Extents>& inputs) const {
  std::vector<Extents> ranks;
  ranks.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    ranks.push_back(source_.inputs[i].extents_for(inputs[i]));
  }
  return ranks;
}

bool Model::takes_other_extents() const {
  return std::ranges::any_of(source_.inputs, &Port::takes_other_extents);
}

bool Model::is_general(const std::vector<Extents>& inputs) const {
  for (size_t i = 0; takes_other_extents() && i < inputs.size(); ++i) {
    if (source_.inputs[i].extents_for(inputs[i]) != source_.inputs[i].extents) {
      return false;
    }
  }
  return general_ != nullptr;
}

Graph Model::portable_graph(const std::vector<Extents>& inputs) const {
  if (portable_ && is_general(inputs)) {
    return *portable_;
  }
  const std::lock_guard lock(mutex_);
  try {
    return import(ranks_of(inputs));
  } catch (const NeedsSizes&) {
    return import(inputs);
  }
}

std::shared_ptr<const Function> Model::function_for(const std::vector<Extents>& inputs) const {
  if (is_general(inputs)) {
    return general_;
  }
  const auto make_variant = [&](const std::vector<Extents>& extents) {
    Graph graph = to_executable(import(extents));
    std::vector<std::string> watched;
    for (size_t i = graph.outputs.size(); i < source_.outputs.size(); ++i) {
      watched.push_back(source_.outputs[i].name);
    }
    watch_first_results(graph, watched);
    return make_function(std::move(graph), context_);
  };
  // Knowing the ranks may be enough; null remembers that it is not.
  const std::vector<Extents> ranks = ranks_of(inputs);
  const std::lock_guard lock(mutex_);
  const auto for_ranks = variants_.find_or_make(ranks, [&]() -> std::shared_ptr<const Function> {
    try {
      return make_variant(ranks);
    } catch (const NeedsSizes&) {
      if (ranks == inputs) {
        throw;
      }
      return nullptr;
    }
  });
  return for_ranks ? for_ranks
                   : variants_.find_or_make(inputs, [&] { return make_variant(inputs); });
}

void Model::note_finished_run() const {
  std::call_once(first_run_, [&] {
    const auto& entries = backends_.entries;
    if (std::ranges::none_of(entries, [](const ListedBackend& e) { return e.has_run.load(); }) ||
        options_.places_by_cost()) {
      return;
    }
    for (const ListedBackend& entry : entries) {
      if (entry.is_requested && !entry.has_run && !entry.backend->is_lost() &&
          entry.backend.get() != &backends_.reference()) {
        warn(entry.backend->name() + " was selected, but runs no part of this model");
      }
    }
  });
}

void Model::note_refused_binding() const {
  std::call_once(first_refusal_, [&] {
    warn(fmt::format(
        "the power mode {} fell back to no-bind: a thread could not be bound to cores {}, which "
        "its affinity mask or cpuset excludes, or the system forbids binding",
        name_of(backends_.power.mode), spell_cores(backends_.power.cores)));
  });
}

void Model::warn(const std::string& warning) const {
  const std::lock_guard lock(warnings_mutex_);
  if (std::ranges::count(warnings_, warning) == 0) {
    log_.write(TENON_LOG_WARNING, warnings_.emplace_back(warning));
  }
}

std::vector<std::string> Model::warnings() const {
  const std::string of_cache = backends_.disk_cache ? backends_.disk_cache->warning() : "";
  const std::lock_guard lock(warnings_mutex_);
  std::vector<std::string> all = warnings_;
  if (!of_cache.empty()) {
    all.push_back(of_cache);
  }
  for (const ListedBackend& entry : backends_.entries) {
    if (entry.backend->is_lost()) {
      all.push_back(describe_loss(*entry.backend));
    }
  }
  return all;
}

Source source_of(Graph graph) {
  Source source;
  for (const ValueId input : graph.inputs) {
    source.inputs.push_back(port_of(graph.values[input].name, graph.values[input]));
  }
  for (const ValueId output : graph.outputs) {
    source.outputs.push_back(port_of(graph.values[output].name, graph.values[output]));
  }
  source.import = [graph = std::move(graph)](Evaluator&, std::span<const Extents>) {
    return graph;
  };
  return source;
}

}  // namespace tenon::core

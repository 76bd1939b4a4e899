#include "formats/tenon/reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "formats/tenon/graph_reader.hpp"
#include "graph/builder.hpp"

namespace tenon::core {
namespace saved {
namespace {

Tensor read_weight(const schema::Weight& stored, const SharedBytes& data) {
  const DType dtype = read_dtype(stored.dtype());
  const Extents extents{stored.count()};
  const uint64_t size = static_cast<uint64_t>(element_count(extents)) * size_of(dtype);
  const std::optional<std::string_view> bytes = piece_of(data.view, stored.offset(), size);
  if (!bytes) {
    throw damaged("a weight lies outside the file");
  }
  if (dtype == DType::Bool && std::ranges::any_of(*bytes, [](uint8_t byte) { return byte > 1; })) {
    throw damaged("a bool is neither 0 nor 1");
  }
  return {dtype, extents, bytes->data(), data.owner};
}

/// Nothing if the index is damaged.
std::optional<std::vector<CacheSection>> read_sections(const Parts& parts,
                                                       const std::shared_ptr<const void>& owner) {
  const auto* index = parts.index ? verified_root<schema::Index>(*parts.index) : nullptr;
  if (index == nullptr) {
    return std::nullopt;
  }
  std::vector<CacheSection> sections;
  for (const schema::Section* stored : *index->sections()) {
    CacheSection& section = sections.emplace_back(CacheSection{stored->plugin()->str()});
    for (const schema::Property* property : *stored->fingerprint()) {
      section.fingerprint[property->name()->str()] = property->value()->str();
    }
    for (const schema::Entry* entry : *stored->entries()) {
      const auto bytes = piece_of(parts.cache, entry->offset(), entry->bytes());
      if (!bytes) {
        return std::nullopt;
      }
      section.entries[entry->key()->str()] = {
          {*bytes, owner}, entry->checksum(), to_vector(entry->sources())};
    }
  }
  return sections;
}

std::vector<Port> read_ports(const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>& stored) {
  std::vector<Port> ports;
  for (const schema::Port* port : stored) {
    ports.push_back(read_port(*port));
  }
  return ports;
}

Source read_contents(const SharedBytes& file, SavedModel& saved, std::vector<Tensor>& weights) {
  const Parts parts = split_container(file.view);
  const auto* model = verified_root<schema::Model>(parts.model);
  if (model == nullptr) {
    throw damaged("its graph is malformed");
  }
  for (const schema::Weight* stored : *model->weights()) {
    weights.push_back(read_weight(*stored, {parts.weights, file.owner}));
    saved.weights.add(weights.back(), stored->checksum());
  }
  saved.graphs = read_graphs(*model, weights);
  std::optional<std::vector<CacheSection>> sections = read_sections(parts, file.owner);
  saved.has_lost_sections = !sections;
  saved.sections = std::move(sections).value_or(std::vector<CacheSection>());
  return {read_ports(*model->inputs()), read_ports(*model->outputs())};
}

/// Outputs and the operands of If and Loop are read by the core, where no backend would check them.
void check_passed_weights(const WeightLedger& ledger, const Graph& graph) {
  std::vector<ValueId> passed = graph.outputs;
  for (const Node& node : graph.nodes) {
    for (const std::shared_ptr<const Graph>& body : node.bodies) {
      passed.insert(passed.end(), node.inputs.begin(), node.inputs.end());
      check_passed_weights(ledger, *body);
    }
  }
  for (const ValueId value : passed) {
    if (value != kNoValue && graph.values[value].constant) {
      ledger.check(graph.values[value].constant->id());
    }
  }
}

/// Small weights are checked in any case, as the core itself may read them.
void check_unpacked_weights(const SavedModel& saved, std::span<const Tensor> weights) {
  std::set<uint64_t> packed;
  for (const CacheSection& section : saved.sections) {
    for (const auto& [key, entry] : section.entries) {
      packed.insert(entry.sources.begin(), entry.sources.end());
    }
  }
  for (const Tensor& weight : weights) {
    if (weight.count() <= kSmallCount ||
        !packed.contains(saved.weights.checksum_of(weight.id()).value_or(0))) {
      saved.weights.check(weight.id());
    }
  }
  for (const Graph& graph : saved.graphs) {
    check_passed_weights(saved.weights, graph);
  }
}

}  // namespace
}  // namespace saved

const Graph& SavedModel::graph_for(std::span<const Extents> inputs) const {
  for (const Graph& graph : graphs) {
    const auto takes = [&](ValueId input, const Extents& extents) {
      const auto allows = [](const Dim& dim, int64_t x) { return !dim.is_constant() || dim == x; };
      return std::ranges::equal(graph.values[input].shape, extents, allows);
    };
    if (std::ranges::equal(graph.inputs, inputs, takes)) {
      return graph;
    }
  }
  const auto is_open = [](const Extents& extents) { return std::ranges::count(extents, -1) != 0; };
  if (std::ranges::any_of(inputs, is_open)) {
    throw NeedsSizes("the file has a graph for each set of sizes");
  }
  const auto sizes_of = [](const Graph& graph) {
    return join(graph.inputs, " with ",
                [&](ValueId input) { return to_string(fixed_extents(graph.values[input].shape)); });
  };
  throw invalid(
      "{} was compiled only for inputs of {}, not {}; compile the original model again with this "
      "--shape",
      subject, join(graphs, ", or ", sizes_of),
      join(inputs, " with ", [](const Extents& extents) { return to_string(extents); }));
}

Source read_tenon_file(const SharedBytes& file, const std::string& subject) {
  const auto model = std::make_shared<SavedModel>(SavedModel{subject, WeightLedger(subject)});
  std::vector<Tensor> weights;
  Source source;
  try {
    source = saved::read_contents(file, *model, weights);
  } catch (const Error& error) {
    throw in_context(subject, error);
  }
  saved::check_unpacked_weights(*model, weights);
  source.saved = model;
  source.import = [model](Evaluator& /*evaluator*/, std::span<const Extents> inputs) {
    model->weights.check_all();
    return model->graph_for(inputs);
  };
  return source;
}

}  // namespace tenon::core

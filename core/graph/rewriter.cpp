#include "graph/rewriter.hpp"

#include <span>
#include <utility>

#include "graph/provenance.hpp"

namespace tenon::core {

Rewriter::Rewriter(const Graph& source, Evaluator* evaluator)
    : Builder(evaluator), source_(source), mapped_(source.values.size(), kNoValue) {
  graph_.symbols = source.symbols;
  graph_.failure = source.failure;
  graph_.replaced = source.replaced;
  for (const ValueId input : source.inputs) {
    mapped_[input] = append(source.values[input]);
    graph_.inputs.push_back(mapped_[input]);
  }
}

void Rewriter::catch_up() {
  if (const std::optional<size_t> count = std::exchange(put_off_, std::nullopt)) {
    const std::string name = node_name();
    graph_.nodes.reserve(source_.nodes.size());
    graph_.values.reserve(source_.values.size());
    for (const Node& node : std::span(source_.nodes).first(*count)) {
      copy(node);
    }
    set_node_name(name);
  }
}

void Rewriter::set_folds_weights(bool folds) {
  catch_up();
  folds_weights_ = folds;
}

void Rewriter::replace(ValueId old_value, ValueId new_value) {
  catch_up();
  mapped_[old_value] = new_value;
}

ValueId Rewriter::map(ValueId old_value) {
  catch_up();
  if (old_value == kNoValue) {
    return kNoValue;
  }
  if (mapped_[old_value] == kNoValue && source_.values[old_value].constant) {
    mapped_[old_value] = append(source_.values[old_value]);
  }
  return mapped_[old_value];
}

std::vector<ValueId> Rewriter::map_inputs(const Node& old_node) {
  std::vector<ValueId> inputs = old_node.inputs;
  for (ValueId& input : inputs) {
    input = map(input);
  }
  return inputs;
}

std::vector<ValueId> Rewriter::add_like(const Node& old_node, std::vector<ValueId> inputs) {
  catch_up();
  set_node_name(old_node.name);
  if (old_node.is_quantized()) {
    return {
        add_quantized(old_node.op, std::move(inputs), old_node.attributes, old_node.quantizations)};
  }
  if (!old_node.is_control()) {
    return add_all(old_node.op, std::move(inputs), old_node.attributes);
  }
  // Its results keep the symbols that later nodes refer to.
  std::vector<TensorType> results;
  results.reserve(old_node.outputs.size());
  for (const ValueId output : old_node.outputs) {
    results.push_back({source_.values[output].dtype, source_.values[output].shape});
  }
  Node node = old_node;
  node.inputs = std::move(inputs);
  return append(std::move(node), std::move(results));
}

void Rewriter::copy(const Node& old_node) {
  if (put_off_ && &old_node == source_.nodes.data() + *put_off_) {
    ++*put_off_;
    set_node_name(old_node.name);
    return;
  }
  const std::vector<ValueId> results = add_like(old_node, map_inputs(old_node));
  for (size_t i = 0; i < results.size(); ++i) {
    replace(old_node.outputs[i], results[i]);
  }
}

Graph Rewriter::finish() && {
  catch_up();
  for (const ValueId old_output : source_.outputs) {
    output(map(old_output));
  }
  for (size_t i = 0; i < source_.symbols.size(); ++i) {
    graph_.symbols[i].value = map(source_.symbols[i].value);
  }
  std::vector<std::string> successors(source_.nodes.size());
  for (size_t i = 0; i < successors.size(); ++i) {
    const ValueId result = mapped_[source_.nodes[i].outputs.front()];
    if (result != kNoValue && graph_.values[result].producer != kNoNode) {
      successors[i] = graph_.nodes[graph_.values[result].producer].name;
    }
  }
  for (auto& [node, name] : merged_) {
    successors[node] = std::move(name);
  }
  Graph graph = std::move(*this).Builder::finish();
  record_replacements(source_, std::move(successors), graph);
  return graph;
}

}  // namespace tenon::core

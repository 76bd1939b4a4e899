#include "graph/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

std::string spell(const Attribute& attribute) {
  const auto spell_number = [&](const Dim& dim) {
    const bool is_real = attribute.kind == Attribute::Kind::Reals && dim.is_constant();
    return is_real ? fmt::format("{}", float_from_bits(dim.constant())) : dim.to_string();
  };
  return attribute.name + "=" + attribute.text + join(attribute.values, ",", spell_number);
}

struct Liveness {
  std::vector<bool> values;
  std::vector<bool> nodes;
};

Liveness find_live(const Graph& graph) {
  Liveness live{std::vector<bool>(graph.values.size()), std::vector<bool>(graph.nodes.size())};
  const auto mark = [&](std::span<const ValueId> values) {
    for (const ValueId value : values) {
      if (value != kNoValue) {
        live.values[value] = true;
      }
    }
  };
  mark(graph.inputs);
  mark(graph.outputs);
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs,
                             [&](ValueId value) -> bool { return live.values[value]; })) {
      continue;
    }
    live.nodes[i] = true;
    mark(node.inputs);
    mark(node.outputs);
    for (const SymbolId symbol : node.symbols()) {
      mark({&graph.symbols[symbol].value, 1});
    }
  }
  return live;
}

}  // namespace

Shape to_shape(std::span<const int64_t> extents) {
  return {extents.begin(), extents.end()};
}

bool is_constant(std::span<const Dim> dims) {
  return std::ranges::all_of(dims, &Dim::is_constant);
}

Extents to_extents(std::span<const Dim> dims) {
  Extents extents(dims.size());
  std::ranges::transform(dims, extents.begin(), &Dim::constant);
  return extents;
}

Extents fixed_extents(std::span<const Dim> dims) {
  Extents extents(dims.size());
  std::ranges::transform(dims, extents.begin(),
                         [](const Dim& dim) { return dim.is_constant() ? dim.constant() : -1; });
  return extents;
}

std::string to_string(std::span<const Dim> shape) {
  return shape.empty() ? "a scalar" : join(shape, "x", [](const Dim& d) { return d.to_string(); });
}

void check_shape(const Shape& shape) {
  Extents least(shape.size());
  std::ranges::transform(shape, least.begin(),
                         [](const Dim& dim) { return dim.is_constant() ? dim.constant() : 1; });
  element_count(least);
}

const Attribute& Node::attribute(std::string_view key) const {
  const auto found = std::ranges::find(attributes, key, &Attribute::name);
  if (found == attributes.end()) {
    throw invalid("{} lacks the attribute \"{}\"", name_of(op), key);
  }
  return *found;
}

Attribute& Node::attribute(std::string_view key) {
  return const_cast<Attribute&>(std::as_const(*this).attribute(key));
}

std::vector<SymbolId> Node::symbols() const {
  std::vector<SymbolId> result;
  for (const Attribute& entry : attributes) {
    for (const Dim& dim : entry.values) {
      result.insert(result.end(), dim.symbols().begin(), dim.symbols().end());
    }
  }
  return result;
}

std::string Node::label() const {
  return fmt::format("{} \"{}\"", name_of(op), name);
}

const Node* Graph::producer(ValueId value, Op op) const {
  const NodeId node = value == kNoValue ? kNoNode : values[value].producer;
  return node != kNoNode && nodes[node].op == op ? &nodes[node] : nullptr;
}

std::string Graph::to_string() const {
  const auto spell_value = [&](ValueId id) -> std::string {
    if (id == kNoValue) {
      return "none";
    }
    const Value& value = values[id];
    return fmt::format("{}{} {}[{}]", value.constant ? "c" : "v", id, name_of(value.dtype),
                       value.shape.empty() ? "" : core::to_string(value.shape));
  };
  std::string result = "inputs " + join(inputs, ", ", spell_value) + "\n";
  for (const Node& node : nodes) {
    result += fmt::format("{} = {}({}) {}\n", join(node.outputs, ", ", spell_value), node.label(),
                          join(node.inputs, ", ", spell_value), join(node.attributes, " ", spell));
  }
  return result + "outputs " + join(outputs, ", ", spell_value) + "\n";
}

std::vector<uint32_t> count_readers(const Graph& graph) {
  std::vector<uint32_t> readers(graph.values.size());
  const auto count = [&](ValueId value) {
    if (value != kNoValue) {
      ++readers[value];
    }
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, count);
  }
  std::ranges::for_each(graph.outputs, count);
  std::ranges::for_each(graph.symbols, count, &Symbol::value);
  return readers;
}

std::vector<NodeId> remove_dead_nodes(Graph& graph) {
  const Liveness live = find_live(graph);
  if (std::ranges::count(live.nodes, false) + std::ranges::count(live.values, false) == 0) {
    std::vector<NodeId> all(graph.nodes.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  std::vector<Value> values;
  values.reserve(static_cast<size_t>(std::ranges::count(live.values, true)));
  std::vector<ValueId> new_id(graph.values.size(), kNoValue);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (live.values[id]) {
      new_id[id] = static_cast<ValueId>(values.size());
      values.push_back(std::move(graph.values[id]));
    }
  }
  const auto renumber = [&](ValueId& id) { id = id == kNoValue ? kNoValue : new_id[id]; };

  std::vector<Node> nodes;
  nodes.reserve(static_cast<size_t>(std::ranges::count(live.nodes, true)));
  std::vector<NodeId> kept;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (live.nodes[id]) {
      kept.push_back(id);
      Node& node = nodes.emplace_back(std::move(graph.nodes[id]));
      std::ranges::for_each(node.inputs, renumber);
      std::ranges::for_each(node.outputs, renumber);
      for (const ValueId output : node.outputs) {
        values[output].producer = static_cast<NodeId>(nodes.size() - 1);
      }
    }
  }
  std::ranges::for_each(graph.inputs, renumber);
  std::ranges::for_each(graph.outputs, renumber);
  std::ranges::for_each(graph.symbols, renumber, &Symbol::value);
  graph.values = std::move(values);
  graph.nodes = std::move(nodes);
  return kept;
}

}  // namespace tenon::core

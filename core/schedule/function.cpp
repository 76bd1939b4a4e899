#include "schedule/function.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace tenon::core {
namespace {

/// Each node runs as early as it can. Even levels are stages of ordinary nodes; control nodes run
/// in order at the odd levels between them.
using Level = uint32_t;

struct Group {
  std::vector<NodeId> nodes;
  std::set<ValueId> outputs;
};

class Stager {
 public:
  explicit Stager(const Graph& graph) : graph_(graph), level_of_(graph.values.size()) {
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      place(id);
    }
    for (const ValueId output : graph.outputs) {
      export_value(output);
      if (std::ranges::count(graph.inputs, output) != 0) {
        groups_[0].outputs.insert(output);  // The caller's memory is only borrowed.
      }
    }
  }

  const std::map<Level, Group>& groups() const { return groups_; }

 private:
  bool is_sizes(ValueId value) const { return graph_.producer(value, Op::Sizes) != nullptr; }

  /// Makes a value outlast its stage.
  void export_value(ValueId value) {
    if (graph_.values[value].producer != kNoNode && level_of_[value] % 2 == 0) {
      groups_[level_of_[value]].outputs.insert(value);
    }
  }

  void place(NodeId id) {
    const Node& node = graph_.nodes[id];
    Level level = 0;
    for (const ValueId input : node.inputs) {
      level = std::max(level, input == kNoValue ? 0 : level_of_[input]);
    }
    for (const SymbolId symbol : node.symbols()) {
      const ValueId source = graph_.symbols[symbol].value;
      if (graph_.values[source].producer != kNoNode) {
        export_value(source);
        level = std::max(level, level_of_[source] + 1);
      }
    }
    level = node.is_control() ? level | 1U : level + level % 2;

    // Each stage that reads a Sizes node gets a copy, which keeps it a constant there.
    for (const ValueId input : node.inputs) {
      if (input != kNoValue && level_of_[input] != level &&
          (node.is_control() || !is_sizes(input))) {
        export_value(input);
      }
    }
    if (node.op != Op::Sizes) {
      groups_[level].nodes.push_back(id);
    }
    for (const ValueId output : node.outputs) {
      level_of_[output] = level;
    }
  }

  const Graph& graph_;
  std::vector<Level> level_of_;  ///< By value.
  std::map<Level, Group> groups_;
};

/// Copies a group's nodes into a graph of their own.
class Extractor {
 public:
  Extractor(const Graph& whole, Stage& stage) : whole_(whole), stage_(stage) {
    part_.replaced = whole.replaced;
    part_.symbols.resize(whole.symbols.size(), {Symbol::Kind::Extent, kNoValue, 0});
  }

  Graph extract(const Group& group) && {
    for (const NodeId id : group.nodes) {
      add_node(whole_.nodes[id]);
    }
    for (const ValueId output : group.outputs) {
      stage_.outputs.push_back(output);
      part_.outputs.push_back(local(output));
    }
    stage_.symbols.assign(symbols_.begin(), symbols_.end());
    return std::move(part_);
  }

 private:
  ValueId add_value(ValueId value, NodeId producer) {
    // Lowering may add a Reshape to any value's shape.
    for (const Dim& extent : whole_.values[value].shape) {
      symbols_.insert(extent.symbols().begin(), extent.symbols().end());
    }
    part_.values.emplace_back(whole_.values[value]).producer = producer;
    return local_[value] = static_cast<ValueId>(part_.values.size() - 1);
  }

  void add_node(Node node) {
    for (ValueId& input : node.inputs) {
      input = input == kNoValue ? kNoValue : local(input);
    }
    for (ValueId& output : node.outputs) {
      output = add_value(output, static_cast<NodeId>(part_.nodes.size()));
    }
    for (const SymbolId symbol : node.symbols()) {
      symbols_.insert(symbol);
    }
    part_.nodes.push_back(std::move(node));
  }

  ValueId local(ValueId value) {
    if (!local_.contains(value)) {
      if (const Node* sizes = whole_.producer(value, Op::Sizes)) {
        add_node(*sizes);
      } else if (add_value(value, kNoNode); !whole_.values[value].constant) {
        stage_.inputs.push_back(value);
        part_.inputs.push_back(local_[value]);
      }
    }
    return local_[value];
  }

  const Graph& whole_;
  Stage& stage_;
  Graph part_;
  std::unordered_map<ValueId, ValueId> local_;
  std::set<SymbolId> symbols_;
};

}  // namespace

Function::Function(std::shared_ptr<const Graph> source, const PlanningContext& context)
    : graph(std::move(source)), budget(context.backends.budget) {
  const Stager stager(*graph);
  for (const auto& [level, group] : stager.groups()) {
    if (level % 2 == 0) {
      Stage& stage = stages.emplace_back();
      stage.planner = std::make_unique<Planner>(Extractor(*graph, stage).extract(group), context);
      continue;
    }
    for (const NodeId id : group.nodes) {
      Stage& stage = stages.emplace_back();
      stage.control = &graph->nodes[id];
      stage.inputs = stage.control->inputs;
      stage.outputs = stage.control->outputs;
      for (const std::shared_ptr<const Graph>& body : stage.control->bodies) {
        stage.bodies.emplace_back(body, context);
      }
    }
  }
  slots = assign_slots(*graph, stages);
}

}  // namespace tenon::core

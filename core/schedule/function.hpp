#pragma once

#include <memory>
#include <vector>

#include "schedule/planner.hpp"
#include "schedule/slots.hpp"

namespace tenon::core {

struct Function;

/// Either nodes whose sizes are all known when the stage begins, or one If or Loop.
struct Stage {
  /// In the function's numbering. For nodes, in the order of the planner's graph.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  std::unique_ptr<Planner> planner;
  std::vector<SymbolId> symbols;  ///< Those in the nodes' attributes and the values' shapes.

  const Node* control = nullptr;
  std::vector<Function> bodies;
};

/// A model's graph, or a body of a control node, cut into stages. A stage ends wherever a later
/// node's sizes or attributes depend on its results.
struct Function {
  Function(std::shared_ptr<const Graph> source, const PlanningContext& context);

  std::shared_ptr<const Graph> graph;
  Budget budget;
  std::vector<Stage> stages;
  Slots slots;
};

}  // namespace tenon::core

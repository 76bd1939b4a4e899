#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// Computes graphs of constants while a model loads.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// The outputs of a graph with no inputs and no symbols. Nothing if its data makes it fail: it
  /// may be in a branch that is never taken, so the failure is left to the run.
  virtual std::optional<std::vector<Tensor>> evaluate(const Graph& graph) = 0;
};

}  // namespace tenon::core

#pragma once

#include "graph/evaluator.hpp"
#include "loader/backend.hpp"

namespace tenon::core {

/// Folds constants on a backend that takes every node and works in host memory. Thread-safe.
class ConstantEvaluator : public Evaluator {
 public:
  explicit ConstantEvaluator(Backend& reference) : reference_(reference) {}

  std::optional<std::vector<Tensor>> evaluate(const Graph& graph) override;

 private:
  Backend& reference_;
};

}  // namespace tenon::core

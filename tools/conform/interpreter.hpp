#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data.hpp"
#include "graph/evaluator.hpp"
#include "noise.hpp"

namespace tenon::conform {

/// Runs a graph one node at a time on `reference`, with no pass, plan or shared memory in between.
/// The graph may grow between calls. A node that is invalid for its operands throws Error.
class Interpreter {
 public:
  /// Both must outlive it. `noise` may be null.
  explicit Interpreter(core::Evaluator& reference, Noise* noise = nullptr)
      : reference_(&reference), noise_(noise) {}

  void bind(ValueId value, Tensor tensor);

  /// Runs the nodes that it has not run yet.
  void catch_up(const Graph& graph);

  /// Runs a whole graph. Call it once, on a new interpreter.
  std::vector<Tensor> run(const Graph& graph, std::span<const Tensor> inputs);

  const Tensor& value(const Graph& graph, ValueId id) const;
  Extents evaluate(const Graph& graph, std::span<const Dim> dims) const;

 private:
  using Operands = std::vector<std::optional<Tensor>>;

  std::vector<Tensor> run_node(const Graph& graph, const Node& node);
  std::vector<Tensor> run_on_reference(const Graph& graph, const Node& bound, Operands operands);
  std::vector<Tensor> run_loop(const Node& node, const Operands& operands);
  std::vector<Tensor> run_body(const Graph& body, std::span<const Tensor> inputs);

  core::Evaluator* reference_;
  Noise* noise_;
  Operands values_;
  size_t nodes_run_ = 0;
};

}  // namespace tenon::conform

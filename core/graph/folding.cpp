#include "graph/folding.hpp"

#include <utility>

namespace tenon::core {

std::optional<std::vector<Tensor>> fold(Evaluator* evaluator, const Node& node,
                                        std::span<const std::optional<Tensor>> inputs,
                                        std::span<const TensorType> results) {
  const bool must_stay = node.op == Op::Random || node.op == Op::Sizes || node.is_control();
  if (evaluator == nullptr || must_stay || !node.symbols().empty()) {
    return std::nullopt;
  }
  Graph graph;
  const auto add_value = [&](Value value) {
    graph.values.push_back(std::move(value));
    return static_cast<ValueId>(graph.values.size() - 1);
  };
  Node& copy = graph.nodes.emplace_back(Node{node.op, node.name, {}, {}, node.attributes, {}});
  for (const std::optional<Tensor>& input : inputs) {
    copy.inputs.push_back(
        input ? add_value({{input->dtype(), to_shape(input->extents())}, {}, input, kNoNode})
              : kNoValue);
  }
  for (const TensorType& result : results) {
    copy.outputs.push_back(add_value({result, node.name, std::nullopt, 0}));
  }
  graph.outputs = copy.outputs;
  return evaluator->evaluate(graph);
}

}  // namespace tenon::core

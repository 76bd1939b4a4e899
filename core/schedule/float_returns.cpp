#include "schedule/float_returns.hpp"

#include <algorithm>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

bool is_integer_product(const Node& node) {
  return node.op == Op::IntegerMatMul || node.op == Op::IntegerConv;
}

/// The first node that does more with a value than rearrange it; null if it only leaves the graph.
const Node* first_user(const Graph& graph, NodeId producer) {
  ValueId value = graph.nodes[producer].outputs[0];
  for (const Node& node : std::span(graph.nodes).subspan(producer + 1)) {
    if (std::ranges::count(node.inputs, value) == 0) {
      continue;
    }
    if (node.op != Op::Reshape && node.op != Op::Transpose) {
      return &node;
    }
    value = node.outputs[0];
  }
  return nullptr;
}

bool has_unquantized_operand(const Graph& graph, const Node& node) {
  const bool is_product = node.op == Op::Conv || node.op == Op::MatMul;
  return std::ranges::any_of(std::span(node.inputs).first(is_product ? 2 : node.inputs.size()),
                             [&](ValueId input) {
                               return input != kNoValue && is_float(graph.values[input].dtype) &&
                                      (is_product || !graph.values[input].constant) &&
                                      graph.producer(input, Op::Dequantize) == nullptr;
                             });
}

std::string reason_for(const Plan& plan, NodeId id) {
  const Graph& graph = plan.bound->graph();
  const Node& node = graph.nodes[id];
  if (is_integer_product(node)) {
    return fmt::format("the model scales the sums of {} in float", name_of(node.op));
  }
  const Origin origin = plan.placement->lowering.origins[id];
  if (origin.is_dequantized) {
    return "the backend declined a quantized node: " +
           plan.refusals.at(origin.subject).front().reason;
  }
  const Node* user = first_user(graph, id);
  if (user == nullptr) {
    return "the value is an output";
  }
  if (node.is_quantized()) {
    return fmt::format("the model does not quantize the result of {}", name_of(node.op));
  }
  if (!graph.values[node.inputs[1]].constant || size_of(graph.values[node.inputs[0]].dtype) != 1 ||
      graph.values[node.outputs[0]].dtype != DType::Float32) {
    return "only 8-bit values with constant float32 scales stay in integers";
  }
  return fmt::format(has_unquantized_operand(graph, *user)
                         ? fmt::runtime("another operand of {} is not quantized to match")
                         : fmt::runtime("the model does not quantize the result of {}"),
                     name_of(user->op));
}

}  // namespace

std::string explain_float_return(const Plan& plan, std::span<const NodeId> step) {
  const Graph& graph = plan.bound->graph();
  const auto gives_floats = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return is_integer_product(node) ||
           (node.op == Op::Dequantize && !graph.values[node.inputs[0]].constant) ||
           (node.is_quantized() && node.quantizations.back() == nullptr);
  };
  const auto source = std::ranges::find_if(step, gives_floats);
  if (source == step.end()) {
    return {};
  }
  // A product's step may quantize its result itself.
  const bool stays = graph.nodes[*source].is_quantized() &&
                     !is_float(graph.values[graph.nodes[step.back()].outputs[0]].dtype);
  return stays ? std::string() : reason_for(plan, *source);
}

}  // namespace tenon::core

#include "schedule/float_returns.hpp"

#include <algorithm>

#include "graph/decompositions.hpp"
#include "graph/errors.hpp"
#include "graph/quantization.hpp"

namespace tenon::core {
namespace {

/// The first node that does more with a result than rearrange it; null if it leaves the graph.
const Node* first_user(const Graph& graph, NodeId producer) {
  ValueId value = graph.nodes[producer].outputs[0];
  for (const Node& node : std::span(graph.nodes).subspan(producer + 1)) {
    if (std::ranges::count(graph.outputs, value) != 0) {
      break;
    }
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

/// What keeps a value that a node reads as floats from being read as integers; null if nothing.
const char* obstacle_of(const Graph& graph, ValueId value) {
  const Node* source = dequantize_behind(graph, value);
  if (source == nullptr) {
    return "is not quantized in a way that an int8 kernel takes";
  }
  const auto meaning = parameters_of(graph, *source);
  if (meaning == nullptr) {
    return "is not 8 bits with constant, positive float32 scales";
  }
  const bool is_weight = graph.values[source->inputs[0]].constant.has_value();
  return meaning->is_uniform() || is_weight ? nullptr : "has several scales but is no weight";
}

const char* obstacle_of(const Graph& graph, const Node& node) {
  const bool is_product = node.op == Op::Conv || node.op == Op::MatMul;
  for (const ValueId input : std::span(node.inputs).first(is_product ? 2 : node.inputs.size())) {
    if (input == kNoValue || !is_float(graph.values[input].dtype) ||
        (graph.values[input].constant && !is_product)) {
      continue;
    }
    if (const char* obstacle = obstacle_of(graph, input)) {
      return obstacle;
    }
  }
  return nullptr;
}

bool is_only_quantized(const Graph& graph, ValueId value) {
  const auto reads = [&](const Node& node) { return std::ranges::count(node.inputs, value) != 0; };
  const auto reader = std::ranges::find_if(graph.nodes, reads);
  return reader != graph.nodes.end() && reader->op == Op::Quantize &&
         std::none_of(reader + 1, graph.nodes.end(), reads) &&
         std::ranges::count(graph.outputs, value) == 0;
}

std::string reason_for(const Plan& plan, NodeId id) {
  const Graph& graph = plan.bound->graph();
  const Node& node = graph.nodes[id];
  if (is_integer_product(node.op)) {
    return fmt::format("the model scales the sums of {} in float", name_of(node.op));
  }
  const Origin origin = plan.placement->lowering.origins[id];
  if (origin.is_dequantized) {
    return "the backend declined a quantized node: " +
           plan.refusals.at(origin.subject).front().reason;
  }
  const Node* user = first_user(graph, id);
  if (user == nullptr) {
    return "it is an output of the model, or is read by an If, a Loop or a later stage";
  }
  const std::string_view reader = name_of(user->op);
  if (node.is_quantized()) {
    return user->op == Op::Quantize
               ? fmt::format("the result of {} has several readers, or no constant 8-bit scale",
                             name_of(node.op))
               : fmt::format("{} reads the result of {} as floats", reader, name_of(node.op));
  }
  if (const char* obstacle = obstacle_of(graph, *user)) {
    return fmt::format("an operand of {} {}", reader, obstacle);
  }
  if (user->op == Op::Conv || user->op == Op::MatMul ||
      is_only_quantized(graph, user->outputs[0])) {
    return fmt::format("fold_quantization is disabled, or cannot take this {}", reader);
  }
  return fmt::format("the result of {} is used as floats", reader);
}

}  // namespace

std::string explain_float_return(const Plan& plan, std::span<const NodeId> step) {
  const Graph& graph = plan.bound->graph();
  const auto gives_floats = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return is_integer_product(node.op) ||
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

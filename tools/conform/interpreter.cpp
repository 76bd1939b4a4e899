#include "interpreter.hpp"

#include <algorithm>
#include <utility>

#include "graph/builder.hpp"
#include "graph/errors.hpp"
#include "graph/shape_rules.hpp"
#include "levels.hpp"

namespace tenon::conform {
namespace {

Tensor scalar(DType dtype, int64_t value) {
  return Tensor::from_integers(dtype, {}, {&value, 1});
}

std::vector<Tensor> operands_from(std::span<const std::optional<Tensor>> operands, size_t first) {
  std::vector<Tensor> tensors;
  for (const std::optional<Tensor>& operand : operands.subspan(first)) {
    tensors.push_back(*operand);
  }
  return tensors;
}

Tensor stack(const std::vector<Tensor>& parts) {
  if (parts.empty()) {
    throw core::unsupported("cannot tell the shape of what a loop of no trips scans");
  }
  Extents extents = parts.front().extents();
  extents.insert(extents.begin(), std::ssize(parts));
  Tensor result(parts.front().dtype(), extents);
  auto* next = result.mutable_data<std::byte>();
  for (const Tensor& part : parts) {
    next = std::copy_n(part.data<std::byte>(), part.bytes(), next);
  }
  return result;
}

/// Adds nodes just as they are, where a Builder might simplify them.
class LiteralBuilder : public core::Builder {
 public:
  LiteralBuilder() : Builder(nullptr) {}
  using Builder::append;
};

Graph graph_of(Node node, std::span<const std::optional<Tensor>> operands) {
  LiteralBuilder builder;
  node.quantizations.clear();
  for (size_t i = 0; i < operands.size(); ++i) {
    node.inputs[i] = operands[i] ? builder.constant(*operands[i]) : core::kNoValue;
  }
  std::vector<const core::TensorType*> types;
  types.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) {
    types.push_back(input == core::kNoValue ? nullptr : &builder.graph().values[input]);
  }
  const std::vector<DType> dtypes = core::check_signature(node, types);
  std::vector<core::TensorType> results;
  for (Shape& shape : core::infer_shapes(node, types)) {
    results.push_back({dtypes[results.size()], std::move(shape)});
  }
  for (const ValueId result : builder.append(std::move(node), std::move(results))) {
    builder.output(result);
  }
  return std::move(builder).finish();
}

}  // namespace

void Interpreter::bind(ValueId value, Tensor tensor) {
  values_.resize(std::max<size_t>(values_.size(), value + 1));
  values_[value] = std::move(tensor);
}

const Tensor& Interpreter::value(const Graph& graph, ValueId id) const {
  return graph.values[id].constant ? *graph.values[id].constant : values_.at(id).value();
}

Extents Interpreter::evaluate(const Graph& graph, std::span<const Dim> dims) const {
  Extents symbols(graph.symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto [kind, source, index] = graph.symbols[i];
    if (source < values_.size() && values_[source]) {
      const bool is_extent = kind == core::Symbol::Kind::Extent;
      symbols[i] =
          is_extent ? values_[source]->extents()[index] : values_[source]->as_integer(index);
    }
  }
  core::DimEvaluator evaluator(symbols);
  Extents numbers;
  for (const Dim& dim : dims) {
    numbers.push_back(evaluator(dim));
  }
  return numbers;
}

void Interpreter::catch_up(const Graph& graph) {
  for (; nodes_run_ < graph.nodes.size(); ++nodes_run_) {
    const Node& node = graph.nodes[nodes_run_];
    std::vector<Tensor> results = run_node(graph, node);
    for (size_t i = 0; i < results.size(); ++i) {
      bind(node.outputs[i], std::move(results[i]));
    }
  }
}

std::vector<Tensor> Interpreter::run(const Graph& graph, std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    bind(graph.inputs[i], inputs[i]);
  }
  catch_up(graph);
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) {
    outputs.push_back(value(graph, output));
  }
  return outputs;
}

std::vector<Tensor> Interpreter::run_node(const Graph& graph, const Node& node) {
  Operands operands;
  for (const ValueId input : node.inputs) {
    operands.push_back(input == core::kNoValue ? std::nullopt : std::optional(value(graph, input)));
  }
  Node bound = node;
  for (core::Attribute& attribute : bound.attributes) {
    attribute.values = core::to_shape(evaluate(graph, attribute.values));
  }
  switch (node.op) {
    case Op::Sizes:
      return {Tensor::from_integers(graph.values[node.outputs[0]].dtype,
                                    core::to_extents(bound.integers("shape")),
                                    core::to_extents(bound.integers("values")))};
    case Op::If:
      return run_body(*node.bodies[operands[0]->as_integer(0) != 0 ? 0 : 1],
                      operands_from(operands, 1));
    case Op::Loop:
      return run_loop(node, operands);
    default:
      return run_on_reference(graph, bound, std::move(operands));
  }
}

std::vector<Tensor> Interpreter::run_on_reference(const Graph& graph, const Node& bound,
                                                  Operands operands) {
  const Accuracy accuracy = noise_ != nullptr ? accuracy_of(graph, bound) : Accuracy::Exact;
  for (size_t i = 0; bound.is_quantized() && i < operands.size(); ++i) {
    if (bound.quantizations[i]) {
      operands[i] = to_reals(*operands[i], *bound.quantizations[i]);
    }
  }
  for (std::optional<Tensor>& operand : operands) {
    if (operand && accuracy != Accuracy::Exact) {
      noise_->disturb_operand(accuracy, *operand);
    }
  }
  std::optional<std::vector<Tensor>> results = reference_->evaluate(graph_of(bound, operands));
  if (!results) {
    throw core::invalid("{} fails on reference", bound.label());
  }
  for (size_t i = 0; accuracy != Accuracy::Exact && i < results->size(); ++i) {
    noise_->disturb_result(accuracy, (*results)[i]);
  }
  if (noise_ != nullptr && bound.op == Op::LayerNorm) {
    noise_->disturb_means(*operands[0], operands[1], bound.real("epsilon"), results->front());
  }
  if (bound.is_quantized() && bound.quantizations.back()) {
    results->front() = to_levels(results->front(), *bound.quantizations.back(), noise_);
  }
  return std::move(*results);
}

std::vector<Tensor> Interpreter::run_body(const Graph& body, std::span<const Tensor> inputs) {
  return Interpreter(*reference_, noise_).run(body, inputs);
}

std::vector<Tensor> Interpreter::run_loop(const Node& node, const Operands& operands) {
  const auto carried = static_cast<size_t>(node.integer("carried").constant());
  const int64_t trips = operands[0] ? operands[0]->as_integer(0) : INT64_MAX;
  std::vector<Tensor> inputs = operands_from(operands, 2);
  inputs.insert(
      inputs.begin(),
      {scalar(DType::Int64, 0), scalar(DType::Bool, operands[1] ? operands[1]->as_integer(0) : 1)});
  std::vector<std::vector<Tensor>> scanned(node.outputs.size() - carried);
  for (int64_t trip = 0; trip < trips && (!operands[1] || inputs[1].as_integer(0) != 0); ++trip) {
    inputs[0] = scalar(DType::Int64, trip);
    const std::vector<Tensor> outputs = run_body(*node.bodies[0], inputs);
    std::copy_n(outputs.begin(), 1 + carried, inputs.begin() + 1);
    for (size_t i = 0; i < scanned.size(); ++i) {
      scanned[i].push_back(outputs[1 + carried + i]);
    }
  }
  std::vector<Tensor> results(inputs.begin() + 2, inputs.begin() + 2 + carried);
  for (const std::vector<Tensor>& parts : scanned) {
    results.push_back(stack(parts));
  }
  return results;
}

}  // namespace tenon::conform

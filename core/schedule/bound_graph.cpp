#include "schedule/bound_graph.hpp"

#include <algorithm>
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "graph/quantization.hpp"
#include "graph/shape_rules.hpp"

namespace tenon::core {
namespace {

/// The values that some node reads as anything but its weights.
std::vector<bool> find_plain_operands(const Graph& graph) {
  std::vector<bool> is_plain(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_weights = ((node.op == Op::Conv || node.op == Op::MatMul) && i == 1) ||
                              (node.op == Op::Gather && i == 0);
      if (node.inputs[i] != kNoValue && (!is_weights || node.is_quantized())) {
        is_plain[node.inputs[i]] = true;
      }
    }
  }
  return is_plain;
}

}  // namespace

BoundGraph::BoundGraph(const Graph& graph, std::span<const Extents> inputs,
                       std::span<const int64_t> symbols, Weights weights)
    : graph_(graph), extents_(graph.values.size()), values_(graph.values.size()) {
  size_t numbers = 0;
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      numbers += attribute.values.size();
    }
  }
  integers_.reserve(numbers);
  reals_.reserve(numbers);

  const std::vector<bool> is_plain = find_plain_operands(graph);
  std::vector<TensorType> types(graph.values.size());
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (const Value& value = graph.values[id]; value.constant) {
      types[id] = {value.dtype, value.shape};
      extents_[id] = value.constant->extents();
      const bool is_fetched = weights == Weights::Fetched && value.dtype == DType::Float32 &&
                              !is_plain[id] && value.constant->is_deferred();
      describe_value(id, &*value.constant, !is_fetched);
      if (!is_plain[id]) {
        constants_.emplace(value.constant->id(), &*value.constant);
      }
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = graph.inputs[i];
    types[id] = {graph.values[id].dtype, to_shape(inputs[i])};
    extents_[id] = inputs[i];
    describe_value(id, nullptr);
  }

  DimEvaluator evaluate(symbols);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    first_attribute_.push_back(attributes_.size());
    try {
      bind_node(id, evaluate, types);
    } catch (const Error& error) {
      throw in_context(graph.nodes[id].label(), error);
    }
  }
  first_attribute_.push_back(attributes_.size());
}

void BoundGraph::bind_node(NodeId id, DimEvaluator& evaluate, std::vector<TensorType>& types) {
  const Node& symbolic = graph_.nodes[id];
  Node evaluated{symbolic.op, {}, {}, {}, {}, {}};
  const auto is_fixed = [](const Attribute& attribute) { return is_constant(attribute.values); };
  const bool needs_values = !std::ranges::all_of(symbolic.attributes, is_fixed);
  if (needs_values) {
    evaluated.attributes = symbolic.attributes;
    for (Attribute& attribute : evaluated.attributes) {
      for (Dim& dim : attribute.values) {
        dim = evaluate(dim);
      }
    }
  }
  const Node& node = needs_values ? evaluated : symbolic;
  for (size_t i = 0; i < node.attributes.size(); ++i) {
    add_attribute(symbolic.attributes[i], node.attributes[i].values);
  }

  std::vector<const TensorType*> inputs;
  inputs.reserve(symbolic.inputs.size());
  for (const ValueId input : symbolic.inputs) {
    inputs.push_back(input == kNoValue ? nullptr : &types[input]);
  }
  std::vector<Shape> shapes = infer_shapes(node, inputs);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const ValueId output = symbolic.outputs[i];
    extents_[output] = to_extents(shapes[i]);
    types[output] = {graph_.values[output].dtype, std::move(shapes[i])};
    if (node.op == Op::Sizes) {
      sizes_.push_back(Tensor::from_integers(types[output].dtype, extents_[output],
                                             to_extents(node.integers("values"))));
    }
    describe_value(output, node.op == Op::Sizes ? &sizes_.back() : nullptr);
  }
}

void BoundGraph::add_attribute(const Attribute& attribute, const Dims& values) {
  tenon_attribute bound{attribute.name.c_str(), nullptr, static_cast<uint32_t>(attribute.kind),
                        static_cast<uint32_t>(values.size())};
  switch (attribute.kind) {
    case Attribute::Kind::Integers:
      bound.data = integers_.data() + integers_.size();
      for (const Dim& value : values) {
        integers_.push_back(value.constant());
      }
      break;
    case Attribute::Kind::Reals:
      bound.data = reals_.data() + reals_.size();
      for (const Dim& value : values) {
        reals_.push_back(float_from_bits(value.constant()));
      }
      break;
    case Attribute::Kind::Text:
      bound.data = attribute.text.c_str();
      bound.count = static_cast<uint32_t>(attribute.text.size());
      break;
  }
  attributes_.push_back(bound);
}

void BoundGraph::describe_value(ValueId id, const Tensor* constant, bool has_data) {
  tenon_value& value = values_[id] = make_versioned<tenon_value>();
  value.dtype = static_cast<tenon_dtype>(graph_.values[id].dtype);
  value.name = graph_.values[id].name.c_str();
  value.shape = extents_[id].data();
  value.rank = static_cast<uint32_t>(extents_[id].size());
  if (constant != nullptr) {
    value.is_constant = 1;
    value.data = has_data ? constant->data() : nullptr;
    value.constant_id = constant->id();
  }
}

uint64_t BoundGraph::bytes(ValueId value) const {
  return static_cast<uint64_t>(element_count(extents_[value])) *
         size_of(graph_.values[value].dtype);
}

std::span<const tenon_attribute> BoundGraph::attributes(NodeId node) const {
  return std::span(attributes_)
      .subspan(first_attribute_[node], first_attribute_[node + 1] - first_attribute_[node]);
}

const tenon_quantization* const* GraphView::describe(const Quantizations& quantizations) {
  std::vector<const tenon_quantization*>& list = meaning_lists_.emplace_back(quantizations.size());
  for (size_t i = 0; i < list.size(); ++i) {
    if (const Quantization* meaning = quantizations[i].get()) {
      list[i] = &meanings_.emplace_back(tenon_quantization{
          sizeof(tenon_quantization), static_cast<uint32_t>(meaning->axis), meaning->scales.size(),
          meaning->scales.data(), meaning->zero_points.data()});
    }
  }
  return list.data();
}

GraphView::GraphView(const BoundGraph& bound, std::span<const NodeId> nodes,
                     std::span<const ValueId> outputs)
    : graph_(make_versioned<tenon_graph>()) {
  std::vector<uint32_t> local(bound.graph().values.size(), kNoValue);
  const auto add_operand = [&](ValueId id, bool is_read) {
    if (id != kNoValue && local[id] == kNoValue) {
      local[id] = static_cast<uint32_t>(values_.size());
      values_.push_back(&bound.value(id));
      if (is_read && bound.value(id).is_constant == 0) {
        inputs_.push_back(id);
        local_inputs_.push_back(local[id]);
      }
    }
    operands_.push_back(id == kNoValue ? kNoValue : local[id]);
  };
  for (const NodeId id : nodes) {
    const Node& node = bound.graph().nodes[id];
    std::ranges::for_each(node.inputs, [&](ValueId value) { add_operand(value, true); });
    std::ranges::for_each(node.outputs, [&](ValueId value) { add_operand(value, false); });
  }

  nodes_.reserve(nodes.size());
  const uint32_t* operands = operands_.data();
  for (const NodeId id : nodes) {
    const Node& node = bound.graph().nodes[id];
    tenon_node& view = nodes_.emplace_back(make_versioned<tenon_node>());
    view.op = static_cast<tenon_op>(node.op);
    view.name = node.name.c_str();
    view.input_count = static_cast<uint32_t>(node.inputs.size());
    view.output_count = static_cast<uint32_t>(node.outputs.size());
    view.inputs = operands;
    view.outputs = operands + view.input_count;
    operands = view.outputs + view.output_count;
    view.attributes = bound.attributes(id).data();
    view.attribute_count = static_cast<uint32_t>(bound.attributes(id).size());
    view.quantizations = node.is_quantized() ? describe(node.quantizations) : nullptr;
    node_pointers_.push_back(&view);
  }
  for (const ValueId output : outputs) {
    local_outputs_.push_back(local[output]);
  }

  graph_.value_count = static_cast<uint32_t>(values_.size());
  graph_.node_count = static_cast<uint32_t>(nodes_.size());
  graph_.input_count = static_cast<uint32_t>(local_inputs_.size());
  graph_.output_count = static_cast<uint32_t>(local_outputs_.size());
  graph_.values = values_.data();
  graph_.nodes = node_pointers_.data();
  graph_.inputs = local_inputs_.data();
  graph_.outputs = local_outputs_.data();
}

}  // namespace tenon::core

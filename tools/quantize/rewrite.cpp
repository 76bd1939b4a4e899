#include "tools/quantize/rewrite.hpp"

#include <algorithm>
#include <utility>

#include "graph/rewriter.hpp"

namespace tenon::quantize {
namespace {

using core::kNoNode;
using core::kNoValue;

class QdqWriter {
 public:
  QdqWriter(const Graph& graph, const Assignment& assignment, const Encodings& encodings)
      : graph_(graph), assignment_(assignment), encodings_(encodings), rewriter_(graph, nullptr) {
    for (const ValueId input : graph.inputs) {
      round(input);
    }
  }

  /// `unit` is the integer unit that the node is the head or the bias addition of, if any, and
  /// `layer` is there if that is a Layer.
  void add(NodeId id, const Unit* unit, const Int8Layer* layer) {
    const Node& node = graph_.nodes[id];
    if (unit == nullptr) {
      rewriter_.copy(node);
    } else {
      rewriter_.replace(node.outputs[0],
                        id == unit->head ? add_head(*unit, layer) : add_bias(node, *layer));
    }
    for (const ValueId output : node.outputs) {
      round(output);
    }
  }

  Graph finish() && { return std::move(rewriter_).finish(); }

 private:
  /// Adds the value's Quantize and Dequantize, if it has an encoding.
  void round(ValueId value) {
    if (assignment_.storage[value] == Storage::Float) {
      return;
    }
    const core::Value& old = graph_.values[value];
    const Encoding encoding = encodings_.at(value);
    const ValueId scale = rewriter_.scalar(encoding.scale, DType::Float32, old.shape.size());
    const ValueId zero = rewriter_.scalar(encoding.zero_point, DType::UInt8, old.shape.size());
    rewriter_.set_node_name(old.name + "/quantize");
    const ValueId integers = rewriter_.add(Op::Quantize, {rewriter_.map(value), scale, zero});
    rewriter_.set_node_name(old.name + "/dequantize");
    rounded_[value] = rewriter_.add(Op::Dequantize, {integers, scale, zero});
    if (assignment_.storage[value] == Storage::Integers) {
      rewriter_.replace(value, rounded_[value]);
    }
  }

  ValueId add_head(const Unit& unit, const Int8Layer* layer) {
    const Node& node = graph_.nodes[unit.head];
    std::vector<ValueId> inputs = rewriter_.map_inputs(node);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (std::ranges::count(unit.operands, node.inputs[i]) > 0) {
        inputs[i] = rounded_.at(node.inputs[i]);
      }
    }
    if (layer == nullptr) {
      return rewriter_.add_like(node, std::move(inputs)).front();
    }
    const Int8Weights& weights = layer->weights;
    rewriter_.set_node_name(node.name + "/weights");
    inputs[1] = rewriter_.add(
        Op::Dequantize, {rewriter_.constant(weights.values), rewriter_.constant(weights.scales),
                         rewriter_.constant(core::Tensor(DType::Int8, weights.scales.extents()))});
    if (node.op == Op::Conv) {
      inputs[2] = corrected(inputs[2], *layer);
    }
    const ValueId product = rewriter_.add_like(node, std::move(inputs)).front();
    const bool lacks_bias = node.op == Op::MatMul && unit.bias_addition == kNoNode;
    const ValueId bias = lacks_bias ? corrected(kNoValue, *layer) : kNoValue;
    return bias == kNoValue ? product : rewriter_.elementwise(Op::Add, {product, bias});
  }

  ValueId add_bias(const Node& addition, const Int8Layer& layer) {
    std::vector<ValueId> inputs = rewriter_.map_inputs(addition);
    ValueId& bias = inputs[graph_.values[addition.inputs[0]].constant ? 0 : 1];
    bias = corrected(bias, layer);
    return rewriter_.add_like(addition, std::move(inputs)).front();
  }

  /// The bias may be absent, and stays so if there is nothing to correct.
  ValueId corrected(ValueId bias, const Int8Layer& layer) {
    std::vector<double> values = layer.bias_correction;
    if (std::ranges::all_of(values, [](double value) { return value == 0; })) {
      return bias;
    }
    core::Extents extents{std::ssize(values)};
    if (bias != kNoValue) {
      const core::Tensor old = *rewriter_.constant_of(bias);
      extents = old.extents();
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] += old.data<float>()[i];
      }
    }
    return rewriter_.constant(core::Tensor::from_doubles(DType::Float32, extents, values));
  }

  const Graph& graph_;
  const Assignment& assignment_;
  const Encodings& encodings_;
  core::Rewriter rewriter_;
  std::map<ValueId, ValueId> rounded_;  ///< From an old value to its Dequantize's result.
};

}  // namespace

Graph rewrite(const Graph& graph, std::span<const Unit> units, const Assignment& assignment,
              const Encodings& encodings, const std::map<size_t, Int8Layer>& layers) {
  std::vector<const Unit*> unit_of(graph.nodes.size());
  std::vector<const Int8Layer*> layer_of(graph.nodes.size());
  for (size_t i = 0; i < units.size(); ++i) {
    for (const NodeId node : {units[i].head, units[i].bias_addition}) {
      if (node != kNoNode && assignment.is_integer[i]) {
        unit_of[node] = &units[i];
        layer_of[node] = units[i].role == Role::Layer ? &layers.at(i) : nullptr;
      }
    }
  }
  QdqWriter writer(graph, assignment, encodings);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    writer.add(id, unit_of[id], layer_of[id]);
  }
  return std::move(writer).finish();
}

}  // namespace tenon::quantize

#include "writer.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;
using sdk::Value;

const Rule& rule_for(Op op) {
  for (const std::span<const Rule> rules : {elementwise_rules(), movement_rules(), product_rules(),
                                            reduction_rules(), spatial_rules()}) {
    const auto found = std::ranges::find(rules, op, &Rule::op);
    if (found != rules.end()) {
      return *found;
    }
  }
  refuse("the NPU plugins do not translate " + std::string(name_of(op)));
}

bool is_among(DType dtype, Types types) {
  switch (dtype) {
    case DType::Float32:
    case DType::Float16:
      return types != Types::Bools;
    case DType::Int32:
    case DType::Int64:
      return types == Types::Numbers || types == Types::Any;
    case DType::Bool:
      return types == Types::Bools || types == Types::Any;
    default:
      return is_byte(dtype) && types == Types::Any;
  }
}

void check_operands(const Node& node, Types types) {
  const auto check = [&](DType dtype, Types allowed) {
    if (!is_among(dtype, allowed)) {
      refuse("the NPU plugins do not translate " + std::string(name_of(node.op())) + " of " +
             std::string(name_of(dtype)));
    }
  };
  node.for_each_value([&](const Value& value) {
    require(value.count() != 0, "an NPU has no empty tensors");
    check(value.dtype(), Types::Any);
    require(!node.is_quantized() || !value.is_constant() || is_finite(value),
            "it is quantized, and a constant is not finite");
  });
  const size_t data = node.op() == Op::Where ? 1 : 0;
  const bool is_levels = node.input_quantization(data) != nullptr || selected_inputs(node) != 0;
  check(is_levels ? DType::Float32 : node.input(data).dtype(), types);
}

/// `reals` wherever no input is NaN. Elsewhere NaN, or for a Quantize the 0 that is its zero point.
Name mend_nans(Builder& builder, const Node& node, Name reals) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Value x = node.input(i);
    if (is_float(x.dtype()) && (!x.is_constant() || !is_finite(x))) {
      const Name stored = builder.stored(x);
      const Name instead = node.op() == Op::Quantize ? builder.scalar(x.dtype(), 0) : stored;
      reals = builder.add("Where", {builder.add("Equal", {stored, stored}), reals, instead});
    }
  }
  return reals;
}

void write_node(Builder& builder, const Node& node, const std::optional<Node>& reader) {
  const Rule& rule = rule_for(node.op());
  check_operands(node, rule.types);
  builder.begin(node, reader);
  const Name reals = rule.write(builder, node, rule.type);
  const bool loses_nans = std::ranges::count(builder.dialect().loses_nans, node.op()) != 0;
  builder.output(loses_nans ? mend_nans(builder, node, reals) : reals);
}

/// Writes `indices` with the given outputs. A port's position is its place in the model.
Model write(sdk::Graph graph, std::span<const uint32_t> indices, std::span<const uint32_t> outputs,
            const Dialect& dialect) {
  std::vector<Node> nodes;
  nodes.reserve(indices.size());
  for (const uint32_t index : indices) {
    nodes.push_back(graph.node(index));
  }
  Builder builder(nodes, dialect);
  const sdk::SoleReaders readers(graph);
  std::vector<bool> is_written(graph.node_count());
  for (const Node& node : nodes) {
    if (const std::optional<LinearLayer> layer = match_linear_layer(node, readers, indices)) {
      builder.begin(node);
      write_linear_layer(builder, *layer);
      is_written[layer->add.index()] = true;
    } else if (!is_written[node.index()]) {
      write_node(builder, node, readers.of(node.output()));
    }
  }

  Model model;
  GraphProto& written = builder.graph();
  for (uint32_t i = 0; i < written.inputs.size(); ++i) {
    model.inputs.push_back({written.inputs[i].name, builder.input_values()[i], i});
  }
  for (uint32_t i = 0; i < outputs.size(); ++i) {
    const Value value = graph.value(outputs[i]);
    model.outputs.push_back({builder.stored(value), outputs[i], i});
    written.outputs.push_back({builder.stored(value), value.dtype(), to_integers(value.shape())});
  }
  if (dialect.amend != nullptr) {
    dialect.amend(written);
  }
  model.bytes = encode_model(written);
  return model;
}

}  // namespace

sdk::Answer can_write(const Node& node) {
  try {
    Builder builder({&node, 1}, {});
    write_node(builder, node, std::nullopt);
  } catch (const Error& error) {
    return sdk::decline(error.what());
  }
  return sdk::accept();
}

Model write_model(sdk::Graph graph, const Dialect& dialect) {
  std::vector<uint32_t> nodes(graph.node_count());
  std::iota(nodes.begin(), nodes.end(), 0);
  Model model = write(graph, nodes, graph.outputs(), dialect);
  for (Port& port : model.inputs) {
    port.position = std::ranges::find(graph.inputs(), port.value) - graph.inputs().begin();
  }
  return model;
}

Model write_part(sdk::Graph graph, std::span<const uint32_t> nodes, const Dialect& dialect) {
  std::vector<bool> is_read_inside(graph.value_count());
  std::vector<bool> is_read_outside(graph.value_count());
  for (uint32_t index = 0; index < graph.node_count(); ++index) {
    const Node node = graph.node(index);
    auto& is_read = std::ranges::binary_search(nodes, index) ? is_read_inside : is_read_outside;
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (node.has_input(i)) {
        is_read[node.input(i).index()] = true;
      }
    }
  }
  for (const uint32_t output : graph.outputs()) {
    is_read_outside[output] = true;
  }
  std::vector<uint32_t> outputs;
  for (const uint32_t index : nodes) {
    const Node node = graph.node(index);
    for (size_t i = 0; i < node.output_count(); ++i) {
      const uint32_t value = node.output(i).index();
      if (is_read_outside[value] || !is_read_inside[value]) {
        outputs.push_back(value);
      }
    }
  }
  return write(graph, nodes, outputs, dialect);
}

std::vector<uint32_t> nodes_named_in(std::string_view message) {
  std::vector<uint32_t> nodes;
  for (size_t at = message.find(kNodePrefix); at != message.npos; at = message.find(kNodePrefix)) {
    message.remove_prefix(at + kNodePrefix.size());
    uint32_t index = 0;
    const auto parsed = std::from_chars(message.data(), message.data() + message.size(), index);
    if (parsed.ec == std::errc() && std::ranges::count(nodes, index) == 0) {
      nodes.push_back(index);
    }
  }
  return nodes;
}

}  // namespace tenon::npu::onnx

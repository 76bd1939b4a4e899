#include "graph_copy.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <tenon/sdk/operators.hpp>

#include "fault.hpp"
#include "graph/errors.hpp"
#include "graph/tensor.hpp"
#include "memory/buffer.hpp"

namespace tenon::conform::contract {
namespace {

/// Ample, since only the pages that are used cost anything.
size_t room_for(const tenon_graph& graph) {
  size_t bytes = (size_t{1} << 18U) + size_t{graph.node_count} * 4096;
  for (const tenon_node* node : nodes_of(graph)) {
    const size_t count = node->quantizations != nullptr ? node->input_count : 0;
    for (const tenon_quantization* meaning : std::span(node->quantizations, count)) {
      bytes += meaning != nullptr ? meaning->count * (sizeof(float) + sizeof(int32_t)) : 0;
    }
  }
  return bytes;
}

template <typename T>
std::string numbers_of(const tenon_attribute& attribute) {
  return core::join(std::span(static_cast<const T*>(attribute.data), attribute.count), ",",
                    [](T number) { return fmt::format("{}", number); });
}

std::string spell(const tenon_attribute& attribute) {
  const std::string name = fmt::format(" {}=", attribute.name);
  if (attribute.kind == TENON_ATTRIBUTE_TEXT) {
    return name + static_cast<const char*>(attribute.data);
  }
  return name + (attribute.kind == TENON_ATTRIBUTE_INTS ? numbers_of<int64_t>(attribute)
                                                        : numbers_of<float>(attribute));
}

}  // namespace

GraphCopy::GraphCopy(const tenon_graph& original, size_t growth)
    : pages_(room_for(original)), growth_(growth), graph_(keep_versioned(original)) {
  const tenon_value** values = keep(original.values, original.value_count);
  for (const tenon_value*& value : std::span(values, original.value_count)) {
    value = keep_value(*value);
  }
  const tenon_node** nodes = keep(original.nodes, original.node_count);
  for (const tenon_node*& node : std::span(nodes, original.node_count)) {
    node = keep_node(*node);
  }
  graph_->values = values;
  graph_->nodes = nodes;
  graph_->inputs = keep(original.inputs, original.input_count);
  graph_->outputs = keep(original.outputs, original.output_count);
}

void* GraphCopy::keep_bytes(const void* source, size_t bytes, size_t growth) {
  if (bytes + growth > pages_.size() - used_) {
    throw core::unsupported("the case's graph is too large to be copied");
  }
  char* copy = pages_.data() + used_;
  used_ += core::round_up(bytes + growth, alignof(uint64_t));
  std::fill_n(std::copy_n(static_cast<const char*>(source), bytes, copy), growth, kUnknownByte);
  return bytes == 0 ? nullptr : copy;
}

const char* GraphCopy::keep(const char* text) {
  return keep(text, std::strlen(text) + 1);
}

const tenon_value* GraphCopy::keep_value(const tenon_value& original) {
  tenon_value* value = keep_versioned(original);
  value->name = keep(original.name);
  value->shape = keep(original.shape, original.rank);
  return value;
}

const tenon_node* GraphCopy::keep_node(const tenon_node& original) {
  tenon_node* node = keep_versioned(original);
  node->name = keep(original.name);
  node->inputs = keep(original.inputs, original.input_count);
  node->outputs = keep(original.outputs, original.output_count);
  tenon_attribute* attributes = keep(original.attributes, original.attribute_count);
  node->attributes = attributes;
  for (tenon_attribute& attribute : std::span(attributes, original.attribute_count)) {
    attribute.name = keep(attribute.name);
    const size_t width = attribute.kind == TENON_ATTRIBUTE_INTS ? sizeof(int64_t) : sizeof(float);
    const auto* bytes = static_cast<const char*>(attribute.data);
    attribute.data =
        attribute.kind == TENON_ATTRIBUTE_TEXT ? keep(bytes) : keep(bytes, attribute.count * width);
  }
  if (original.quantizations == nullptr) {
    return node;
  }
  const size_t operands = original.input_count + original.output_count;
  const tenon_quantization** meanings = keep(original.quantizations, operands);
  node->quantizations = meanings;
  for (const tenon_quantization*& meaning : std::span(meanings, operands)) {
    if (meaning != nullptr) {
      tenon_quantization* copy = keep_versioned(*meaning);
      copy->scales = keep(meaning->scales, meaning->count);
      copy->zero_points = keep(meaning->zero_points, meaning->count);
      meaning = copy;
    }
  }
  return node;
}

void GraphCopy::verify(const char* call) const {
  if (pages_.was_touched()) {
    throw fault("kept-pointer",
                "it used the graph after {} had returned; copy what is needed, since only the "
                "elements of constants stay valid",
                call);
  }
}

size_t bytes_of(const tenon_value& value) {
  return static_cast<size_t>(core::element_count({value.shape, value.rank})) *
         size_of(DType{value.dtype});
}

std::string label_of(const tenon_value& value) {
  return fmt::format("\"{}\" {} {}", value.name, name_of(DType{value.dtype}),
                     value.rank == 0 ? "scalar" : core::to_string({value.shape, value.rank}));
}

std::string listing_of(const tenon_graph& graph) {
  const auto operand = [&](uint32_t index) -> std::string {
    if (index == TENON_NO_VALUE) {
      return "-";
    }
    return (graph.values[index]->is_constant != 0 ? "constant " : "") +
           label_of(*graph.values[index]);
  };
  return core::join(nodes_of(graph), "\n", [&](const tenon_node* node) {
    return fmt::format("  {} = {}{}({}){}",
                       core::join(std::span(node->outputs, node->output_count), ", ", operand),
                       node->quantizations != nullptr ? "quantized " : "", name_of(Op{node->op}),
                       core::join(std::span(node->inputs, node->input_count), ", ", operand),
                       core::join(std::span(node->attributes, node->attribute_count), "", spell));
  });
}

}  // namespace tenon::conform::contract

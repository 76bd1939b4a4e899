// Views of a tenon_graph. Like the graph they are borrowed: a step copies what it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <tenon/plugin.h>
#include <tenon/sdk/dtype.hpp>
#include <tenon/sdk/error.hpp>
#include <tenon/sdk/operators.hpp>

namespace tenon::sdk {

inline int64_t product(std::span<const int64_t> extents) {
  int64_t result = 1;
  for (const int64_t extent : extents) {
    result *= extent;
  }
  return result;
}

class Value {
 public:
  Value(const tenon_graph& graph, uint32_t index) : value_(graph.values[index]), index_(index) {}

  uint32_t index() const { return index_; }
  std::string_view name() const { return value_->name; }
  DType dtype() const { return DType{value_->dtype}; }
  size_t rank() const { return value_->rank; }
  std::span<const int64_t> shape() const { return {value_->shape, value_->rank}; }
  int64_t extent(size_t axis) const { return value_->shape[axis]; }
  int64_t count() const { return product(shape()); }
  size_t bytes() const { return static_cast<size_t>(count()) * size_of(dtype()); }

  bool is_constant() const { return value_->is_constant != 0; }
  uint64_t constant_id() const { return value_->constant_id; }

  /// A constant's elements. A program may keep the pointer. A plugin that fetches its weights
  /// gets those from Host::fetch.
  template <typename T = void>
  const T* data() const {
    return static_cast<const T*>(value_->data);
  }

  bool operator==(const Value&) const = default;

 private:
  const tenon_value* value_;
  uint32_t index_;
};

class Node {
 public:
  Node(const tenon_graph& graph, uint32_t index)
      : graph_(&graph), node_(graph.nodes[index]), index_(index) {}

  uint32_t index() const { return index_; }
  Op op() const { return Op{node_->op}; }
  std::string_view name() const { return node_->name; }

  size_t input_count() const { return node_->input_count; }
  bool has_input(size_t i) const { return i < input_count() && node_->inputs[i] != TENON_NO_VALUE; }
  Value input(size_t i) const { return {*graph_, node_->inputs[i]}; }
  size_t output_count() const { return node_->output_count; }
  Value output(size_t i = 0) const { return {*graph_, node_->outputs[i]}; }

  /// Whether the integers of some operand stand for real numbers.
  bool is_quantized() const { return node_->quantizations != nullptr; }

  /// Null where the operand is absent, or means what it holds.
  const tenon_quantization* input_quantization(size_t i) const {
    return is_quantized() && has_input(i) ? node_->quantizations[i] : nullptr;
  }
  const tenon_quantization* output_quantization(size_t i = 0) const {
    return is_quantized() ? node_->quantizations[input_count() + i] : nullptr;
  }

  /// Calls `visit` with each input that is present, then with each output.
  template <typename Visit>
  void for_each_value(const Visit& visit) const {
    for (size_t i = 0; i < input_count(); ++i) {
      if (has_input(i)) {
        visit(input(i));
      }
    }
    for (size_t i = 0; i < output_count(); ++i) {
      visit(output(i));
    }
  }

  std::span<const tenon_attribute> attributes() const {
    return {node_->attributes, node_->attribute_count};
  }
  std::span<const int64_t> integers(std::string_view name) const {
    return attribute<int64_t>(name, TENON_ATTRIBUTE_INTS);
  }
  std::span<const float> reals(std::string_view name) const {
    return attribute<float>(name, TENON_ATTRIBUTE_FLOATS);
  }
  std::string_view text(std::string_view name) const {
    const auto characters = attribute<char>(name, TENON_ATTRIBUTE_TEXT);
    return {characters.data(), characters.size()};
  }
  int64_t integer(std::string_view name) const { return integers(name).front(); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  float real(std::string_view name) const { return reals(name).front(); }

 private:
  template <typename T>
  std::span<const T> attribute(std::string_view name, uint32_t kind) const {
    for (const tenon_attribute& attribute : attributes()) {
      if (attribute.kind == kind && attribute.name == name) {
        return {static_cast<const T*>(attribute.data), attribute.count};
      }
    }
    throw Error(TENON_INVALID,
                std::string(name_of(op())) + " has no such attribute: " + std::string(name));
  }

  const tenon_graph* graph_;
  const tenon_node* node_;
  uint32_t index_;
};

class Graph {
 public:
  explicit Graph(const tenon_graph& graph) : graph_(&graph) {}

  uint32_t node_count() const { return graph_->node_count; }
  Node node(uint32_t index) const { return {*graph_, index}; }
  uint32_t value_count() const { return graph_->value_count; }
  Value value(uint32_t index) const { return {*graph_, index}; }
  std::span<const uint32_t> inputs() const { return {graph_->inputs, graph_->input_count}; }
  std::span<const uint32_t> outputs() const { return {graph_->outputs, graph_->output_count}; }

 private:
  const tenon_graph* graph_;
};

/// Whether none of a node's results has an element, so that it needs no step.
inline bool has_only_empty_outputs(const Node& node) {
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (node.output(i).count() != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace tenon::sdk

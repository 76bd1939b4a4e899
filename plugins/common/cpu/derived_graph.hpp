// A partition rewritten with other element types, which the operator layer compiles in its place.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/program.hpp>

namespace tenon::cpu {

/// It borrows its names, shapes and attributes from the graph that it is made from.
class DerivedGraph {
 public:
  DerivedGraph() = default;

  /// Begins with the values of `source`, under their own numbers.
  explicit DerivedGraph(sdk::Graph source);

  uint32_t add_value(const sdk::Value& like, DType dtype, bool is_constant, const void* data);

  /// A constant of rank 0, which is never packed. `data` must outlive the program.
  uint32_t add_scalar(DType dtype, const void* data);

  /// A node with no attributes: the kernels take a conversion's types from its values. No step
  /// lists it.
  void add_conversion(const sdk::Node& served, Op op, uint32_t input, uint32_t output);

  /// A node like `origin`, with other values. Where a quantized operand has become uint8, its zero
  /// points follow.
  void add_like(const sdk::Node& origin, std::vector<uint32_t> inputs,
                std::vector<uint32_t> outputs);

  /// The same, with the values that `read` and `write` give for the node's own.
  template <typename Read, typename Write>
  void copy_node(const sdk::Node& node, const Read& read, const Write& write) {
    std::vector<uint32_t> inputs(node.input_count(), TENON_NO_VALUE);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.has_input(i)) {
        inputs[i] = read(node.input(i));
      }
    }
    std::vector<uint32_t> outputs(node.output_count());
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = write(node.output(i));
    }
    add_like(node, std::move(inputs), std::move(outputs));
  }

  /// Valid until something is added.
  tenon_graph view(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs) const;

  /// Has this compiled with the inputs and outputs of `source`, whose nodes the steps then name.
  sdk::Program compile(sdk::Graph source,
                       const std::function<sdk::Program(sdk::Graph)>& compiler) const;

 private:
  tenon_node& add_node(const sdk::Node& origin, Op op, std::vector<uint32_t> inputs,
                       std::vector<uint32_t> outputs);
  const tenon_quantization* adapt(const tenon_quantization* meaning, DType before, uint32_t after);

  std::deque<tenon_value> values_;
  std::deque<tenon_node> nodes_;
  std::deque<std::vector<uint32_t>> lists_;
  std::deque<tenon_quantization> meanings_;
  std::deque<std::vector<int32_t>> zero_points_;
  std::deque<std::vector<const tenon_quantization*>> meaning_lists_;
  std::vector<const tenon_value*> value_pointers_;
  std::vector<const tenon_node*> node_pointers_;
  std::vector<uint32_t> origins_;
};

}  // namespace tenon::cpu

#pragma once

#include <deque>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "memory/weight_lender.hpp"

namespace tenon::core {

/// A graph for one set of sizes, checked again now that they are known, in the ABI's terms. The
/// results of Sizes nodes have become constants. It refers to the graph, which must outlive it.
class BoundGraph {
 public:
  /// Whether weights may be left without data, as TENON_FETCHES_WEIGHTS permits.
  enum class Weights : uint8_t { Present, Fetched };

  BoundGraph(const Graph& graph, std::span<const Extents> inputs, std::span<const int64_t> symbols,
             Weights weights = Weights::Present);
  BoundGraph(const BoundGraph&) = delete;
  BoundGraph& operator=(const BoundGraph&) = delete;

  const Graph& graph() const { return graph_; }
  const Extents& extents(ValueId value) const { return extents_[value]; }
  uint64_t bytes(ValueId value) const;
  const tenon_value& value(ValueId value) const { return values_[value]; }
  std::span<const tenon_attribute> attributes(NodeId node) const;
  const ConstantIndex& constants() const { return constants_; }

 private:
  void bind_node(NodeId id, DimEvaluator& evaluate, std::vector<TensorType>& types);
  void add_attribute(const Attribute& attribute, const Dims& values);
  void describe_value(ValueId id, const Tensor* constant, bool has_data = true);

  const Graph& graph_;
  std::vector<Extents> extents_;
  std::vector<tenon_value> values_;
  ConstantIndex constants_;
  std::vector<tenon_attribute> attributes_;
  std::vector<size_t> first_attribute_;  ///< By node, with an end.

  // What attributes_ and values_ point to. The numbers have their room from the start.
  std::vector<int64_t> integers_;
  std::vector<float> reals_;
  std::vector<Tensor> sizes_;
};

/// Some nodes of a bound graph, as a plugin sees them.
class GraphView {
 public:
  /// Its inputs are the values that `nodes` read and do not compute, constants apart.
  GraphView(const BoundGraph& bound, std::span<const NodeId> nodes,
            std::span<const ValueId> outputs);
  GraphView(const GraphView&) = delete;
  GraphView& operator=(const GraphView&) = delete;

  const tenon_graph& graph() const { return graph_; }

  /// In the bound graph's numbering.
  const std::vector<ValueId>& inputs() const { return inputs_; }

 private:
  const tenon_quantization* const* describe(const Quantizations& quantizations);

  tenon_graph graph_;
  std::vector<const tenon_value*> values_;
  std::vector<tenon_node> nodes_;
  std::vector<const tenon_node*> node_pointers_;
  std::deque<tenon_quantization> meanings_;
  std::deque<std::vector<const tenon_quantization*>> meaning_lists_;
  std::vector<uint32_t> operands_;
  std::vector<uint32_t> local_inputs_;
  std::vector<uint32_t> local_outputs_;
  std::vector<ValueId> inputs_;
};

}  // namespace tenon::core

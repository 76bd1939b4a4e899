#pragma once

#include <optional>
#include <vector>

#include "graph/builder.hpp"

namespace tenon::core {

/// Builds a new graph from an old one, with the same inputs, outputs and symbols. The caller goes
/// through the old nodes in order, and copies each or says what replaces its results. Whatever is
/// left without a reader is dropped at the end.
class Rewriter : public Builder {
 public:
  Rewriter(const Graph& source, Evaluator* evaluator);

  const Graph& source() const { return source_; }

  /// The new value that stands for an old one.
  ValueId map(ValueId old_value);
  std::vector<ValueId> map_inputs(const Node& old_node);
  void replace(ValueId old_value, ValueId new_value);

  void copy(const Node& old_node);

  /// Puts off copying until something else is asked for, so that a pass that finds nothing to do
  /// builds nothing. `graph` lacks those nodes until then.
  void begin_lazily() { put_off_ = 0; }

  /// Whether all nodes have been put off. The source can then stand for the result.
  bool is_untouched() const { return put_off_ == source_.nodes.size(); }

  /// Adds a node like an old one, for these new inputs, and returns its results.
  std::vector<ValueId> add_like(const Node& old_node, std::vector<ValueId> inputs);

  /// Says, for reports, that an old node's work is now part of the node being added. It is only
  /// needed where `replace` and the node's readers would suggest another.
  void note_merged(NodeId old_node) { merged_.emplace_back(old_node, node_name()); }

  /// From now on, computes large constants too, unless they are much larger than their operands.
  void set_folds_weights(bool folds);

  /// From now on, a constant's Dequantize is computed too.
  void set_dequantizes_weights(bool dequantizes) { dequantizes_weights_ = dequantizes; }

  Graph finish() &&;

 private:
  void catch_up();

  const Graph& source_;
  std::vector<ValueId> mapped_;
  std::vector<std::pair<NodeId, std::string>> merged_;
  std::optional<size_t> put_off_;  ///< How many of the first nodes.
};

}  // namespace tenon::core

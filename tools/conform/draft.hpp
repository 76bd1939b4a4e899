#pragma once

#include <string>
#include <vector>

#include "data.hpp"
#include "generator.hpp"
#include "graph/builder.hpp"
#include "interpreter.hpp"

namespace tenon::conform {

using core::Attributes;
namespace attribute = core::attribute;

/// A case in the making. Every node is run as it is added, at each of the case's sizes, and one
/// that is invalid or could not be judged throws Error. Go on from an earlier copy of the draft
/// then.
class Draft {
 public:
  /// `random` is shared with the draft's copies. A lone node may get NaN and huge numbers; in a
  /// larger graph they would make everything after them meaningless.
  Draft(core::Evaluator& reference, Random& random, bool is_lone_node);

  Random& random() const { return *random_; }
  bool is_lone_node() const { return is_lone_node_; }
  DType dtype(ValueId value) const { return builder_.dtype(value); }
  Shape shape(ValueId value) const { return builder_.shape(value); }

  /// The least that `dim` is in any run.
  int64_t least(const Dim& dim) const;

  /// The values that are not constants and have ordinary elements, oldest first.
  const std::vector<ValueId>& pool() const { return pool_; }

  /// A graph input. In a case with several runs, the axes in `free_axes` may vary between them.
  ValueId input(DType dtype, const Shape& shape, const Domain& domain = {},
                const Extents& free_axes = {});

  /// A constant with the given probability, if `shape` is fixed; otherwise an input.
  ValueId operand(DType dtype, const Shape& shape, const Domain& domain, double constant_chance);

  ValueId scalar(double value, DType dtype, size_t rank);

  ValueId add(Op op, std::vector<ValueId> inputs, Attributes attributes = {});

  /// For what `add` cannot say. Call `check` after adding nodes through it.
  core::Builder& builder() { return builder_; }
  void check();

  /// Makes a value an output even though some node reads it.
  void expose(ValueId value) { builder_.output(value); }

  /// The outputs are those exposed, and every result that no node reads.
  Case finish(std::string name) &&;

 private:
  void check_node(const Node& node);

  Random* random_;
  bool is_lone_node_;
  core::Builder builder_{nullptr};
  std::vector<Interpreter> runs_;
  std::vector<ValueId> pool_;
  size_t nodes_checked_ = 0;
};

/// Gives up on the node or the pattern being drawn, unless `condition` holds.
void require(bool condition);

}  // namespace tenon::conform

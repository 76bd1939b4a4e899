#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/evaluator.hpp"
#include "graph/graph.hpp"

namespace tenon::core {

/// Makes a valid Graph: each node is checked and given its shapes as it is added.
///
/// `add` may return an existing value or a constant instead of adding a node. Nodes that change
/// nothing vanish, small results of constants are computed at once, and integer arithmetic on sizes
/// becomes expressions. References into the graph do not survive an addition, so the accessors
/// return copies. Anything wrong throws Error, and leaves the builder usable.
class Builder {
 public:
  /// Without an evaluator, nothing is computed.
  explicit Builder(Evaluator* evaluator) : evaluator_(evaluator) {}

  const Graph& graph() const { return graph_; }
  Evaluator* evaluator() const { return evaluator_; }

  DType dtype(ValueId value) const { return at(value).dtype; }
  Shape shape(ValueId value) const { return at(value).shape; }
  size_t rank(ValueId value) const { return at(value).shape.size(); }
  std::optional<Tensor> constant_of(ValueId value) const { return at(value).constant; }

  /// Each negative extent becomes a symbol of its own.
  ValueId input(std::string name, DType dtype, std::span<const int64_t> extents);
  ValueId constant(Tensor tensor);

  /// One element, with `rank` axes of extent 1.
  ValueId scalar(double value, DType dtype, size_t rank = 0);

  /// An integer or bool tensor whose elements are expressions.
  ValueId sizes(Dims values, Extents extents, DType dtype = DType::Int64);

  /// Names the nodes that are added from now on.
  void set_node_name(std::string name) { node_name_ = std::move(name); }
  const std::string& node_name() const { return node_name_; }

  /// Optional inputs may be kNoValue, or left off the end. `add` returns the first result.
  ValueId add(Op op, std::vector<ValueId> inputs, Attributes attributes = {});
  std::vector<ValueId> add_all(Op op, std::vector<ValueId> inputs, Attributes attributes = {});

  /// Adds a node just as it is given, whose quantized operands stand for float32 ones.
  ValueId add_quantized(Op op, std::vector<ValueId> inputs, Attributes attributes,
                        Quantizations quantizations);

  /// Node explains their operands. An extent of a result is fixed where the bodies fix it, and
  /// otherwise a new symbol. Throws NeedsSizes if the branches differ in rank.
  std::vector<ValueId> add_if(std::vector<ValueId> inputs, Graph if_true, Graph if_false);
  std::vector<ValueId> add_loop(std::vector<ValueId> inputs, size_t carried, Graph body);

  ValueId reshape(ValueId value, Shape shape);
  ValueId transpose(ValueId value, std::span<const int64_t> permutation);
  ValueId cast(ValueId value, DType dtype);

  /// Puts axes of extent 1 in front until there are `rank`.
  ValueId with_rank(ValueId value, size_t rank);

  /// Like `add`, after bringing the inputs to one rank as NumPy does.
  ValueId elementwise(Op op, std::vector<ValueId> inputs, Attributes attributes = {});

  /// The elements of a small integer or bool value that is a constant or depends on sizes alone.
  std::optional<Dims> known_integers(ValueId value) const;

  /// The elements of a small integer or bool value, for use in attributes. Those that are not known
  /// become symbols, which are read during the run: a stage then ends at the value's producer.
  /// Throws NeedsSizes if their number is not fixed.
  Dims integers(ValueId value);

  /// The same for a small float value: the bits of each element as a float32.
  Dims float_bits(ValueId value);

  /// Whether it is known only from some tensor's elements, rather than from extents.
  bool depends_on_data(const Dim& dim) const;

  void output(ValueId value) { graph_.outputs.push_back(value); }

  /// The graph, without the nodes that no output needs.
  Graph finish() &&;

 protected:
  /// Adds a node as it is, with these types for its results.
  std::vector<ValueId> append(Node node, std::vector<TensorType> results);
  ValueId append(Value value);

  Graph graph_;
  bool folds_weights_ = false;
  bool dequantizes_weights_ = false;

 private:
  /// Checks a node, and returns the types of its results.
  std::vector<TensorType> infer(const Node& node) const;

  /// The results of `node`, if its inputs are constants and the evaluator can compute them.
  std::optional<std::vector<ValueId>> compute(const Node& node,
                                              std::span<const TensorType> results);
  bool is_worth_folding(const Node& node, std::span<const TensorType> results) const;

  const Value& at(ValueId value) const;
  Dim new_symbol(Symbol symbol);
  Shape symbolic_shape(ValueId value, std::span<const int64_t> extents);
  Dims read_elements(ValueId value);
  std::vector<ValueId> append_control(Node node, std::span<const DType> dtypes,
                                      std::span<const Extents> extents);

  Evaluator* evaluator_;
  std::string node_name_;
  std::map<ValueId, Dims> elements_read_;
};

/// The graph cannot be built for symbolic sizes, because a rank or a count that shapes it depends
/// on them. The model is then imported again for each set of input sizes.
class NeedsSizes : public Error {
 public:
  explicit NeedsSizes(const std::string& message) : Error(TENON_UNSUPPORTED, message) {}
};

/// Values of at most this many elements are computed as they are added, and can be attributes.
inline constexpr int64_t kSmallCount = 256;

inline bool is_small(const TensorType& type) {
  return is_constant(type.shape) && product(type.shape).constant() <= kSmallCount;
}

}  // namespace tenon::core

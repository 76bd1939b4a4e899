// A model as canonical operators over values with symbolic shapes. Builder makes one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/operators.hpp>

#include "graph/attribute.hpp"
#include "graph/dim.hpp"
#include "graph/tensor.hpp"

namespace tenon::core {

using ValueId = uint32_t;
using NodeId = uint32_t;
inline constexpr ValueId kNoValue = TENON_NO_VALUE;
inline constexpr NodeId kNoNode = UINT32_MAX;

/// A rank is always known; an extent may be an expression.
using Shape = Dims;

Shape to_shape(std::span<const int64_t> extents);
bool is_constant(std::span<const Dim> dims);

/// Throws unless every Dim is constant.
Extents to_extents(std::span<const Dim> dims);

/// The extents, with -1 for each that is not constant.
Extents fixed_extents(std::span<const Dim> dims);
std::string to_string(std::span<const Dim> shape);

/// Throws where element_count would, whatever the extents that are not constant.
void check_shape(const Shape& shape);

struct TensorType {
  DType dtype;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

/// A graph input, a constant, or a node's result.
struct Value : TensorType {
  std::string name;
  std::optional<Tensor> constant;
  NodeId producer = kNoNode;
};

struct Graph;
struct Quantization;

/// An entry for each input of a node and then each result; null where it means what it holds.
using Quantizations = std::vector<std::shared_ptr<const Quantization>>;

/// If:   inputs [condition, captures...]; two bodies, which both take the captures.
/// Loop: inputs [trips?, condition?, carried..., captures...]; the attribute `carried` counts them.
///       Its body takes [iteration, condition, carried..., captures...] and gives [condition,
///       carried..., scanned...]. The results are the last carried values, then each scanned value
///       stacked along a new first axis. The body's condition counts only if the node has one.
/// Conditions are bool, and trips and iteration int64, each with one element; a body takes them as
/// scalars. A body has its own symbols and refers to nothing outside itself.
struct Node {
  Op op;
  std::string name;  ///< From the model. The nodes that one of its operators became share it.
  std::vector<ValueId> inputs;  ///< One for each declared input; kNoValue where absent.
  std::vector<ValueId> outputs;
  Attributes attributes;
  std::vector<std::shared_ptr<const Graph>> bodies;
  Quantizations quantizations;  ///< Empty unless the node is quantized; see tenon_node.

  /// These throw if the node lacks the attribute; `flag` and `real` also if it is not constant.
  const Attribute& attribute(std::string_view key) const;
  Attribute& attribute(std::string_view key);
  const Dims& integers(std::string_view key) const { return attribute(key).values; }
  const Dim& integer(std::string_view key) const { return integers(key).front(); }
  bool flag(std::string_view key) const { return integer(key).constant() != 0; }
  float real(std::string_view key) const { return float_from_bits(integer(key).constant()); }
  const std::string& text(std::string_view key) const { return attribute(key).text; }

  bool is_quantized() const { return !quantizations.empty(); }
  bool is_control() const { return op == Op::If || op == Op::Loop; }

  /// The symbols in its attributes, perhaps with repeats.
  std::vector<SymbolId> symbols() const;

  /// Such as `Conv "stem"`, for messages.
  std::string label() const;
};

/// A number that is known only at run time, and where it is read.
struct Symbol {
  enum class Kind : uint8_t {
    Extent,   ///< Of axis `index` of a graph input or of a control node's result.
    Element,  ///< Element `index` of an integer or bool value, or its bits if that is float32.
  };

  Kind kind;
  ValueId value;  ///< kNoValue if that value has been dropped.
  int64_t index;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< Each after the producers of its inputs and of its symbols' values.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;  ///< Any values, repeats included.
  std::vector<Symbol> symbols;

  /// If not empty, this is a branch that is invalid for the model's sizes: it has no nodes and no
  /// outputs, and taking it fails the run with this message.
  std::string failure;

  /// For a node's name, the names of the model's nodes that passes have merged into it. May be
  /// null.
  std::shared_ptr<const std::map<std::string, std::vector<std::string>>> replaced;

  /// The node that computes `value`, if there is one and it has that operator.
  const Node* producer(ValueId value, Op op) const;

  /// A listing with one node a line, for logs and failing tests.
  std::string to_string() const;
};

/// For each value, how many node inputs, graph outputs and symbols read it.
std::vector<uint32_t> count_readers(const Graph& graph);

/// Drops the nodes and values on which no output depends. Inputs stay. Returns the former
/// index of each node that is left.
std::vector<NodeId> remove_dead_nodes(Graph& graph);

}  // namespace tenon::core

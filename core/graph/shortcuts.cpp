#include "graph/shortcuts.hpp"

#include <algorithm>

namespace tenon::core {
namespace {

bool all_are(const Dims& dims, int64_t value) {
  return std::ranges::all_of(dims, [&](const Dim& dim) { return dim == value; });
}

std::optional<ValueId> shorten_reshape(Builder& builder, ValueId x, const Shape& shape) {
  if (builder.shape(x) == shape) {
    return x;
  }
  if (const Node* earlier = builder.graph().producer(x, Op::Reshape)) {
    return builder.reshape(earlier->inputs[0], shape);
  }
  if (const std::optional<Tensor> constant = builder.constant_of(x);
      constant && is_constant(shape)) {
    return builder.constant(constant->reshaped(to_extents(shape)));
  }
  return std::nullopt;
}

std::optional<ValueId> shorten_transpose(Builder& builder, const Node& node, const Shape& shape) {
  const ValueId x = node.inputs[0];
  Extents permutation = to_extents(node.integers("permutation"));
  if (const Node* earlier = builder.graph().producer(x, Op::Transpose)) {
    const Extents first = to_extents(earlier->integers("permutation"));
    for (int64_t& axis : permutation) {
      axis = first[static_cast<size_t>(axis)];
    }
    return builder.transpose(earlier->inputs[0], permutation);
  }
  const Shape before = builder.shape(x);
  std::erase_if(permutation, [&](int64_t axis) { return before[static_cast<size_t>(axis)] == 1; });
  if (std::ranges::is_sorted(permutation)) {
    return builder.reshape(x, shape);
  }
  return std::nullopt;
}

bool changes_nothing(const Node& node, const TensorType& input, const TensorType& result) {
  switch (node.op) {
    case Op::Cast:
    case Op::BitCast:
    case Op::Expand:
      return input == result;
    case Op::Concat:
      return node.inputs.size() == 1;
    case Op::Slice:
      return input == result && all_are(node.integers("starts"), 0) &&
             all_are(node.integers("steps"), 1);
    case Op::Pad:
      return all_are(node.integers("pads"), 0);
    default:
      return false;
  }
}

}  // namespace

std::optional<ValueId> take_shortcut(Builder& builder, const Node& node, const TensorType& result) {
  if (node.inputs.empty()) {
    return std::nullopt;
  }
  const ValueId x = node.inputs[0];
  if (changes_nothing(node, builder.graph().values[x], result)) {
    return x;
  }
  if (node.op == Op::Reshape) {
    return shorten_reshape(builder, x, result.shape);
  }
  if (node.op == Op::Transpose) {
    return shorten_transpose(builder, node, result.shape);
  }
  return std::nullopt;
}

}  // namespace tenon::core

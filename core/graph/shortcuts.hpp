#pragma once

#include <optional>

#include "graph/builder.hpp"

namespace tenon::core {

/// A cheaper way to the result of a valid node that only moves elements: its input if it changes
/// nothing, a Reshape if it changes only the shape, or one node in place of two of its kind.
std::optional<ValueId> take_shortcut(Builder& builder, const Node& node, const TensorType& result);

}  // namespace tenon::core

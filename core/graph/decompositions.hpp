#pragma once

#include <span>

#include "graph/builder.hpp"

namespace tenon::core {

bool is_integer_product(Op op);
bool is_composite(Op op);

/// Adds primitive nodes that compute the result of a composite `node` from `inputs`.
ValueId decompose(Builder& builder, const Node& node, std::span<const ValueId> inputs);

}  // namespace tenon::core

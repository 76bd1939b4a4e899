#pragma once

#include <optional>

#include "graph/builder.hpp"

namespace tenon::core {

/// The elements of a valid node's small result as expressions, if those of all its inputs are known
/// and the operator is one that exporters use on shapes. This is what removes shape arithmetic.
std::optional<Dims> compute_sizes(const Builder& builder, const Node& node,
                                  const TensorType& result);

}  // namespace tenon::core

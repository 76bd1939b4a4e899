#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/evaluator.hpp"

namespace tenon::core {

/// The results of one node for constant inputs (nullopt where an input is absent). Nothing if the
/// node must not be folded or would take long, or there is no evaluator, or it fails.
std::optional<std::vector<Tensor>> fold(Evaluator* evaluator, const Node& node,
                                        std::span<const std::optional<Tensor>> inputs,
                                        std::span<const TensorType> results);

}  // namespace tenon::core

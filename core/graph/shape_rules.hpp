#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "graph/signature.hpp"

namespace tenon::core {

/// The shapes of the results of a node that has passed check_signature.
///
/// It throws for whatever is certainly wrong and assumes the rest. The same rule runs again once
/// sizes are known, when nothing is left to assume, so a plugin only sees valid nodes.
std::vector<Shape> infer_shapes(const Node& node, InputTypes inputs);

}  // namespace tenon::core

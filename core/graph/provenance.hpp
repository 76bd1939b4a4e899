#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// Updates `after.replaced` for the names that a rewrite has removed. `successors` names, for each
/// node of `before`, the new node that gave its result, and is empty where none did. A node whose
/// successor is gone too belongs to whatever its first reader became.
void record_replacements(const Graph& before, std::vector<std::string> successors, Graph& after);

}  // namespace tenon::core

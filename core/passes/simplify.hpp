#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/evaluator.hpp"
#include "graph/graph.hpp"

namespace tenon::core {

/// In the order in which they run.
std::vector<std::string_view> pass_names();

/// Those of `simplify` alone.
std::vector<std::string_view> simplifying_pass_names();

/// Runs each pass that is not disabled, on the graph and on the bodies of its control nodes.
Graph simplify(Graph graph, Evaluator& evaluator,
               const std::set<std::string, std::less<>>& disabled);

/// The passes that follow `simplify` whenever a model loads. No file holds their result. It
/// also counts the products that have quantized weights but are left in float.
Graph form_quantized_nodes(Graph graph, Evaluator& evaluator,
                           const std::set<std::string, std::less<>>& disabled,
                           size_t& weight_only_products);

}  // namespace tenon::core

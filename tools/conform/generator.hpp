// Seeded test graphs, with inputs for them. The same arguments always give the same case.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data.hpp"
#include "graph/evaluator.hpp"

namespace tenon::conform {

struct Case {
  std::string name;  ///< Says how to draw it again.
  Graph graph;
  /// The inputs of each run. A graph with symbolic sizes has several, of different sizes.
  std::vector<std::vector<Tensor>> runs;
};

/// One node of an operator. Without `dtype`, the operator's first type variable may be anything
/// that it declares, but is float32 more often than not. `attributes` replace those drawn.
Case draw_node(core::Evaluator& reference, Op op, uint64_t seed,
               std::optional<DType> dtype = std::nullopt, const core::Attributes& attributes = {});

/// Several nodes of any operators, with shared values and several outputs.
Case draw_graph(core::Evaluator& reference, uint64_t seed);

/// The arrangements that passes and fusions look for, and near misses of them.
std::vector<std::string_view> pattern_names();
Case draw_pattern(core::Evaluator& reference, std::string_view name, uint64_t seed);

}  // namespace tenon::conform

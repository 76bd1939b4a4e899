#include <algorithm>

#include "passes/passes.hpp"

namespace tenon::core {

void fold_constants(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  const auto is_known = [&](ValueId id) { return id == kNoValue || graph.values[id].constant; };
  for (const Node& node : graph.nodes) {
    // Nothing before the first such node changes, so that need not be copied yet.
    if (std::ranges::all_of(node.inputs, is_known)) {
      rewriter.set_folds_weights(true);
    }
    rewriter.copy(node);
  }
}

}  // namespace tenon::core

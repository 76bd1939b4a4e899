#include "passes/passes.hpp"

namespace tenon::core {

void fold_constants(Rewriter& rewriter) {
  rewriter.set_folds_weights(true);
  for (const Node& node : rewriter.source().nodes) {
    rewriter.copy(node);
  }
}

}  // namespace tenon::core

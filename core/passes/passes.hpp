// Each pass goes through the nodes of rewriter.source() and builds the new graph. None knows a
// backend, and none changes a result beyond rounding.
#pragma once

#include "graph/rewriter.hpp"

namespace tenon::core {

/// Computes the nodes whose inputs are all constants.
void fold_constants(Rewriter& rewriter);

}  // namespace tenon::core

// Float32 models in float16 arithmetic, where the CPU has it and the user permits it.
//
// A partition is rewritten with float16 values. They begin at a Conv or MatMul that gains more than
// the conversions cost, and go on through the nodes that cannot make them overflow by much or lose
// them altogether: activations, sums, gates, MaxPool and copies. All else stays in float32.
#pragma once

#include <tenon/sdk/program.hpp>

#include "target.hpp"

namespace tenon::cpu {

/// Compiles a partition of nodes that `supports` accepts. An added Cast lists no node.
sdk::Program compile_narrowed(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse);

}  // namespace tenon::cpu

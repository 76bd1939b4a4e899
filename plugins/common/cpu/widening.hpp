// Float16 and bfloat16 models, on kernels that compute in float32.
//
// A partition is rewritten with float32 values and with Casts where 16-bit ones must exist. With
// fusion on, a result is rounded to 16 bits only where it leaves the partition, is the result of a
// Cast, or feeds a step function such as Floor or a comparison. With fusion off, each one is.
#pragma once

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/program.hpp>

#include "target.hpp"

namespace tenon::cpu {

/// Whether some window of a pooling node may lie wholly in the padding.
bool may_have_empty_window(const sdk::Node& pool);

/// Like `supports`, but also accepts what that accepts with float32 in place of 16-bit floats.
sdk::Answer supports_widened(const sdk::Node& node);

/// Compiles a partition of such nodes. A step that is only an added Cast lists no node.
sdk::Program compile_widened(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse);

}  // namespace tenon::cpu

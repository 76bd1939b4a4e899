#pragma once

#include <tenon/sdk/graph.hpp>

namespace tenon::gpu {

/// Whether a work-item of some kernel for this node could pass Traits::ends_long_loops' limit.
bool may_loop_too_long(const sdk::Node& node);

}  // namespace tenon::gpu

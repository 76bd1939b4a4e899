#pragma once

#include <tenon/sdk/answer.hpp>

#include "builder.hpp"

namespace tenon::gpu {

sdk::Answer supports(const sdk::Node& node, const Traits& traits);

/// Adds the steps of the builder's graph, all of whose nodes are supported.
void lower(Builder& builder, bool fuse);

}  // namespace tenon::gpu

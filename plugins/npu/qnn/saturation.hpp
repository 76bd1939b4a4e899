#pragma once

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/graph.hpp>

namespace tenon::npu::qnn {

/// Declines a node on 8-bit values where the HTP would not saturate as the model says. A float node
/// between conversions is the same node to the compiler.
sdk::Answer check_saturation(sdk::Graph graph, const sdk::Node& node);

}  // namespace tenon::npu::qnn

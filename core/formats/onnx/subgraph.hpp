// The graphs inside ONNX nodes.
#pragma once

#include "formats/body.hpp"
#include "formats/onnx/call.hpp"

namespace tenon::core::onnx {

/// Lowers one of the node's graphs into the body, passing all that the node captures.
Items lower_in_body(Call& call, Body& body, const GraphProto& graph, const Items& arguments);

/// Lowers one of the node's graphs in the node's own place.
Items lower_in_place(Call& call, const GraphProto& graph, const Items& arguments);

}  // namespace tenon::core::onnx

// The HTP's float16 has no NaN or infinity: it reads them as large numbers, and saturates. A
// network's activations are finite, but a graph may use such values on purpose elsewhere.
#pragma once

#include <tenon/sdk/graph.hpp>

namespace tenon::npu::qnn {

/// Whether a constant operand is NaN, infinite or too large for float16, as a mask's often is.
bool has_unbounded_constant(const sdk::Node& node);

/// Whether the node reads computed floats, and no convolution, product or quantized node leads to
/// it or follows from it.
bool reads_floats_outside_layers(sdk::Graph graph, const sdk::Node& node);

}  // namespace tenon::npu::qnn

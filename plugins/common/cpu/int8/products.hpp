// The ways to compute an 8-bit product. Each adds one step for a chain: a product whose factors are
// not empty, and its ending. Spatial operands have their channels last.
#pragma once

#include "conv_shape.hpp"
#include "matrix_operators.hpp"

namespace tenon::cpu::int8 {

/// A MatMul, or a convolution whose windows are single pixels in order.
void lower_dense(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Any convolution.
void lower_windows(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Whether the depthwise kernel takes a convolution.
bool is_depthwise(const sdk::Node& conv);
void lower_depthwise(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// The transform that makes a convolution quickest, or null if none is exact for it or pays.
const Winograd* choose_winograd(const sdk::Host& host, const Target& target, const sdk::Node& conv);
void lower_winograd(sdk::StepBuilder& steps, const Target& target, Nodes chain,
                    const Winograd& kernel);

}  // namespace tenon::cpu::int8

// The operators that run on the microkernels. Each adds one step for a chain: a float32 node with
// an element in its result, and the epilogue after it. Spatial operands have their channels last.
#pragma once

#include <span>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/step_builder.hpp>

#include "target.hpp"

namespace tenon::cpu {

using Nodes = std::span<const sdk::Node>;

void lower_mat_mul(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Any convolution, as a matrix product for each group.
void lower_direct_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// A convolution with one input channel in each group.
void lower_depthwise_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// The transform that makes a Conv quickest, or null if none applies or pays.
const WinogradKernel* choose_winograd(const Target& target, const sdk::Node& conv);
void lower_winograd_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain,
                         const WinogradKernel& kernel);

/// Whether the Conv `next` should join `chain`, a Conv and what follows it, so that they run
/// together over bands of rows.
bool extends_bands(const Target& target, Nodes chain, const sdk::Node& next);
void lower_banded_convs(sdk::StepBuilder& steps, const Target& target, Nodes chain);

void lower_conv_transpose(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Rnn, Gru and Lstm, which take no epilogue.
sdk::Answer supports_recurrent(const sdk::Node& node);
void lower_recurrent(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

}  // namespace tenon::cpu

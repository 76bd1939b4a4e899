// The operators that are written once for every instruction set: all but matrix multiplication,
// convolution and the recurrent layers. A plugin picks a table of kernels and passes it in.
#pragma once

#include <algorithm>
#include <span>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/step_builder.hpp>

#include "kernels.hpp"

namespace tenon::cpu::vector {

/// A ratio of scales as a float. Any level but 0 saturates long before the bound, which keeps
/// products finite.
inline float multiplier(double ratio) {
  return static_cast<float>(std::min(ratio, 0x1p60));
}

/// Declines, with the reason, every node that `lower` does not take, Reshape among them. By the
/// time of `lower`, the 8-bit operands of pooling and of quantized nodes must be uint8.
sdk::Answer supports(const sdk::Node& node);

/// Adds the step for a supported node that has an element in some output. `kernels` must outlive
/// the program.
void lower(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

/// Whether a Resize only copies elements, and so takes any type.
bool resize_only_copies(const sdk::Node& resize);

/// Whether a supported node is elementwise with a float result, and so can begin a chain.
bool starts_chain(const sdk::Node& node);

/// Adds one step for `nodes`: one that starts_chain, then up to kMaxChainLength that are
/// is_chainable. Each of those reads the result before it, which has the same shape as its own and
/// no other reader. Every other operand must have been written by now.
void lower_chain(sdk::StepBuilder& steps, const Kernels& kernels, std::span<const sdk::Node> nodes);

}  // namespace tenon::cpu::vector

// The operators that run on the microkernels. Each adds one step for a chain: a float32 node with
// an element in its result, and the epilogue after it. Spatial operands have their channels last.
// A Conv or MatMul may also be float16, as narrowing.hpp makes it.
#pragma once

#include <span>
#include <string>
#include <utility>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/step_builder.hpp>

#include "target.hpp"

namespace tenon::cpu {

using Nodes = std::span<const sdk::Node>;

/// Calls `visitor.operator()<T>()`, where T is the element type of `value`.
template <typename Visitor>
auto with_element_of([[maybe_unused]] const sdk::Value& value, const Visitor& visitor) {
#if defined(__aarch64__)
  if (value.dtype() == DType::Float16) {
    return visitor.template operator()<Half>();
  }
#endif
  return visitor.template operator()<float>();
}

/// Adds a Step<T>, which is made from (steps, target, chain) and names its kernel().
template <template <typename> typename Step>
void add_step(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  with_element_of(chain[0].output(), [&]<typename T>() {
    Step<T> step(steps, target, chain);
    std::string kernel = step.kernel();
    steps.add(std::move(kernel), chain[0].output().dtype(), chain, std::move(step));
  });
}

void lower_mat_mul(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Any convolution, as a matrix product for each group.
void lower_direct_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Whether a Conv's groups are small enough to be computed side by side, as a depthwise one's are.
bool mixes_in_vectors(const Target& target, const sdk::Node& conv);

/// Such a convolution, or one with one input channel in each group.
void lower_depthwise_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Whether Winograd's method applies to a Conv, and pays.
bool prefers_winograd(const Target& target, const sdk::Node& conv);
void lower_winograd_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Whether the Conv `next` should join `chain`, a Conv and what follows it, so that they run
/// together over bands of rows.
bool extends_bands(const Target& target, Nodes chain, const sdk::Node& next);
void lower_banded_convs(sdk::StepBuilder& steps, const Target& target, Nodes chain);

void lower_conv_transpose(sdk::StepBuilder& steps, const Target& target, Nodes chain);

/// Rnn, Gru and Lstm, which take no epilogue.
sdk::Answer supports_recurrent(const sdk::Node& node);
void lower_recurrent(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

}  // namespace tenon::cpu

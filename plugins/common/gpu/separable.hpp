// A small depthwise convolution, its activation and the pointwise convolution after it, as one
// product that filters its left operand as it loads it. That saves a launch, which for such a layer
// takes longer than the arithmetic.
#pragma once

#include <span>

#include "family.hpp"

namespace tenon::gpu {

/// Whether `next` is a pointwise convolution that should join a depthwise one's chain.
bool joins_as_pointwise(std::span<const sdk::Node> chain, const sdk::Node& next,
                        const Traits& traits);

/// The chain from its pointwise convolution on. Empty if it has none.
std::span<const sdk::Node> pointwise_part(std::span<const sdk::Node> chain);

void lower_separable(Builder& builder, const Work& work);

}  // namespace tenon::gpu

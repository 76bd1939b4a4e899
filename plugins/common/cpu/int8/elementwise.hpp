// Quantized elementwise nodes. One that depends on a single value is a table of its 256 results.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "matrix_operators.hpp"

namespace tenon::cpu::int8 {

using Table = std::array<uint8_t, 256>;

/// Whether a node's result is a function of one value's levels, which is returned.
std::optional<sdk::Value> table_input(const sdk::Node& node);

/// Add, Sub or Mul of two quantized tensors.
bool is_combination(const sdk::Node& node);
vector::Combination combination_of(const sdk::Node& node);

/// What `nodes` make of each level of `source`. Each reads only `source`, the results of those
/// before it, and constant scalars.
Table tabulate(const vector::Kernels& kernels, const sdk::Value& source, Nodes nodes);

/// For a chain that begins with a table or a combination.
bool extends_elementwise(Nodes chain, const sdk::Node& next);
void lower_elementwise(sdk::StepBuilder& steps, const Target& target, Nodes chain);

}  // namespace tenon::cpu::int8

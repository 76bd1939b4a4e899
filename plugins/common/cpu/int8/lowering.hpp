// The steps that begin with an 8-bit product or a quantized elementwise node. Quantized pooling and
// resizing are beside their float forms, in vector/.
#pragma once

#include "matrix_operators.hpp"

namespace tenon::cpu::int8 {

inline bool is_convolution(const sdk::Node& node) {
  return node.op() == Op::Conv || node.op() == Op::IntegerConv;
}

/// Whether the functions below are the ones for a node.
bool heads_step(const sdk::Node& node);

sdk::Answer supports(const sdk::Node& node);
bool extends(Nodes chain, const sdk::Node& next);

/// By now, activations must be uint8; see unsigned_levels.hpp.
void lower_chain(sdk::StepBuilder& steps, const Target& target, Nodes chain);

}  // namespace tenon::cpu::int8

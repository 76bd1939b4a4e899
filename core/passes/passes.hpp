// Each pass goes through the nodes of rewriter.source() and builds the new graph. None knows a
// backend, and none changes a result beyond rounding.
#pragma once

#include "graph/rewriter.hpp"

namespace tenon::core {

/// Turns a Transpose of a MatMul operand's last two axes into that operand's flag. It runs before
/// folding, so that a transposed weight is never copied.
void absorb_transposes(Rewriter& rewriter);

/// Computes the nodes whose inputs are all constants.
void fold_constants(Rewriter& rewriter);

/// Keeps one of several nodes that compute the same from the same.
void merge_duplicates(Rewriter& rewriter);

/// Moves zero padding into the Conv that reads it.
void fold_pads(Rewriter& rewriter);

/// Gives a product with constant weights the shape of the Reshape after it, so that what follows
/// can join its epilogue.
void unflatten_products(Rewriter& rewriter);

/// Finds SiLU, HardSwish, HardSigmoid and GELU, however their arithmetic is spelt.
void recognize_activations(Rewriter& rewriter);

/// Finds LayerNorm and RmsNorm written as reductions.
void recognize_norms(Rewriter& rewriter);

/// Moves constant per-channel scales and shifts, which is what BatchNorm is, into the weights and
/// bias of the convolution or normalisation before them.
void fold_batch_norm(Rewriter& rewriter);

/// Moves scalar factors from the operands of a MatMul to its result, where they are an epilogue.
void hoist_scales(Rewriter& rewriter);

/// Finds MatMul, scales and masks, Softmax and MatMul.
void recognize_attention(Rewriter& rewriter);

/// Makes one MatMul of those that project one value to an Attention's query, key and value.
void merge_projections(Rewriter& rewriter);

/// Makes quantized nodes of float ones between Dequantize and Quantize, and lets integers pass
/// through the nodes that only move them. The passes above do not know quantized nodes.
void fold_quantization(Rewriter& rewriter);

/// Computes the Dequantize of each constant that is still read as floats.
void dequantize_weights(Rewriter& rewriter);

}  // namespace tenon::core

#pragma once

#include <span>

#include <tenon/sdk/operators.hpp>

#include "proto.hpp"

namespace tenon::npu::onnx {

/// Faults of a vendor's that the writer works around, at some cost in nodes.
struct Dialect {
  /// Elementwise operators, or Quantize, that it implements only for numbers.
  std::span<const Op> loses_nans;
  /// Its Softmax gives 0 for results that are just above the least normal number.
  bool flushes_softmax = false;
  /// It may take a quantized Conv of one tap for a matrix product, whatever its strides and pads.
  bool ignores_pointwise_window = false;
  /// Its float HardSigmoid may clip the operand instead of the result.
  bool misplaces_hard_sigmoid_clip = false;
  /// Changes the finished graph in ways that only this vendor needs.
  void (*amend)(GraphProto& graph) = nullptr;
};

}  // namespace tenon::npu::onnx

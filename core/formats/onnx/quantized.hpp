// What the operators on quantized tensors share.
#pragma once

#include "formats/onnx/call.hpp"

namespace tenon::core::onnx {

/// A tensor with the scale and zero point that give it meaning. The last two broadcast to the
/// first, and an absent zero point is 0.
struct Quantized {
  /// From three consecutive inputs.
  static Quantized of(Call& call, size_t first);

  /// As uint8, over the range of its elements and 0.
  static Quantized dynamically(Var x);

  /// The same, for parameters that have one element or one for each entry of `axis`.
  Quantized per_axis(int64_t axis) const;

  /// Whether the parameters are known now, so that a node can take them as its own.
  bool has_constant_parameters() const;

  /// Whether one zero point serves all the values.
  bool has_one_zero_point() const { return !zero_point || zero_point.count() == 1; }

  /// values - zero_point, exactly, in int32.
  Var centered() const;

  Var real() const;

  Var values;
  Var scale;
  Var zero_point;
};

/// The result has the zero point's type, or else `fallback`.
Var quantize(Var x, Var scale, Var zero_point, DType fallback = DType::UInt8);

/// a times b in int32, the size of that result's unit, and the two multiplied. The parameters of
/// `a` may differ by row, and those of `b` by column.
Var integer_product(const Quantized& a, const Quantized& b);
Var product_scale(const Quantized& a, const Quantized& b);
Var real_product(const Quantized& a, const Quantized& b);

}  // namespace tenon::core::onnx

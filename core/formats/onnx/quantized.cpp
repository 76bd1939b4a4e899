#include "formats/onnx/quantized.hpp"

#include <algorithm>

namespace tenon::core::onnx {

Quantized Quantized::of(Call& call, size_t first) {
  return {call.input(first), call.input(first + 1), call.optional(first + 2)};
}

Quantized Quantized::dynamically(Var x) {
  const Var zero = x.like(0);
  const Extents axes = axis_range(0, x.rank());  // Flattening would tie x to its own layout.
  const Var low = minimum(x.reduce(Op::ReduceMin, axes).scalar(), zero);
  const Var high = maximum(x.reduce(Op::ReduceMax, axes).scalar(), zero);
  const Var step = where(is_equal(low, high), x.like(1), (high - low) / 255);
  const Var origin = quantize(zero - low, step, {});
  return {quantize(x, step, origin), step, origin};
}

Quantized Quantized::per_axis(int64_t axis) const {
  const auto place = [&](Var parameter) {
    if (!parameter || parameter.count() == 1) {
      return parameter ? parameter.scalar() : parameter;
    }
    return parameter.rank() == 1 ? parameter.along(values.axis(axis), values.rank()) : parameter;
  };
  return {values, place(scale), place(zero_point)};
}

bool Quantized::has_constant_parameters() const {
  const auto is_known = [](Var parameter) {
    return !parameter || parameter.builder().constant_of(parameter.id()).has_value();
  };
  return scale.dtype() == DType::Float32 && is_known(scale) && is_known(zero_point);
}

Var Quantized::centered() const {
  const Var wide = values.cast(DType::Int32);
  return zero_point ? wide - zero_point.cast(DType::Int32) : wide;
}

Var Quantized::real() const {
  return elementwise(Op::Dequantize, {values, scale, zero_point ? zero_point : values.like(0)});
}

Var quantize(Var x, Var scale, Var zero_point, DType fallback) {
  const auto plain = [](Var parameter) {
    return parameter.count() == 1 ? parameter.scalar() : parameter;
  };
  const Var origin = zero_point ? zero_point : Var(x.builder(), x.builder().scalar(0, fallback));
  return elementwise(Op::Quantize, {x, plain(scale), plain(origin)});
}

Var integer_product(const Quantized& a, const Quantized& b) {
  const bool is_plain = a.values.rank() >= 2 && b.values.rank() >= 2 && a.has_one_zero_point() &&
                        (b.has_one_zero_point() || b.zero_point.rank() == 1);
  if (!is_plain) {
    return matmul(a.per_axis(-2).centered(), b.per_axis(-1).centered());
  }
  const size_t rank = std::max(a.values.rank(), b.values.rank());
  return emit(
      Op::IntegerMatMul,
      {a.values.with_rank(rank), b.values.with_rank(rank),
       a.zero_point ? a.zero_point.scalar() : Var(), b.zero_point ? b.zero_point.flat() : Var()},
      {attribute::flag("transpose_a", false), attribute::flag("transpose_b", false)});
}

Var product_scale(const Quantized& a, const Quantized& b) {
  return a.per_axis(-2).scale * b.per_axis(-1).scale;
}

Var real_product(const Quantized& a, const Quantized& b) {
  const Var scale = product_scale(a, b);
  return (integer_product(a, b).cast(DType::Float32) * scale.widened()).cast(scale.dtype());
}

}  // namespace tenon::core::onnx

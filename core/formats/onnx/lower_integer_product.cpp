// Matrix products and convolutions of quantized tensors. With constant parameters they are written
// as the float operator between conversions, which become one quantized node as in a QDQ model.
// Otherwise they sum in int32.
#include <array>

#include "formats/onnx/quantized.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

/// Quantizes sums that count units of `scale`, by the inputs from `first` on.
Var requantize(Call& call, Var sums, Var scale, size_t first) {
  const Var factor = (scale / call.input(first).scalar()).widened();
  return quantize(sums.cast(factor.dtype()) * factor, factor.like(1), call.optional(first + 1),
                  call.input(0).dtype());
}

/// Quantizes a real result likewise.
Var requantize(Call& call, Var y, size_t first) {
  return quantize(y, call.input(first), call.optional(first + 1), call.input(0).dtype());
}

/// A bias that counts units of `scale`, as real numbers. It may be absent.
Var real_bias(Var bias, Var scale) {
  return bias ? Quantized{bias, scale, {}}.real() : bias;
}

bool are_constant(const Quantized& a, const Quantized& b) {
  return a.has_constant_parameters() && a.scale.count() == 1 && b.has_constant_parameters();
}

Results matmul_integer(Call& call) {
  return integer_product({call.input(0), {}, call.optional(2)},
                         {call.input(1), {}, call.optional(3)});
}

Results qlinear_matmul(Call& call) {
  const Quantized a = Quantized::of(call, 0);
  const Quantized b = Quantized::of(call, 3);
  if (are_constant(a, b)) {
    return requantize(call, matmul(a.per_axis(-2).real(), b.per_axis(-1).real()), 6);
  }
  return requantize(call, integer_product(a, b), product_scale(a, b), 6);
}

Results qgemm(Call& call) {
  Quantized a = Quantized::of(call, 0);
  Quantized b = Quantized::of(call, 3);
  if (are_constant(a, b)) {
    const bool transposes_b = call.flag("transB");
    const Var product = matmul(a.per_axis(0).real(), b.per_axis(transposes_b ? 0 : 1).real(),
                               call.flag("transA"), transposes_b);
    const Var y = times(plus(product, real_bias(call.optional(6), a.scale.scalar() * b.scale)),
                        call.real("alpha", 1));
    return call.has(7) ? requantize(call, y, 7) : y;
  }
  a.values = call.flag("transA") ? a.values.transpose({1, 0}) : a.values;
  b.values = call.flag("transB") ? b.values.transpose({1, 0}) : b.values;
  const Var sums = plus(integer_product(a, b), call.optional(6));
  const Var scale = times(product_scale(a, b), call.real("alpha", 1));
  return call.has(7) ? requantize(call, sums, scale, 7) : sums.cast(scale.dtype()) * scale;
}

Results matmul_integer_to_float(Call& call) {
  return plus(real_product({call.input(0), call.input(2), call.optional(4)},
                           {call.input(1), call.input(3), call.optional(5)}),
              call.optional(6));
}

Results dynamic_quantize_matmul(Call& call) {
  return plus(real_product(Quantized::dynamically(call.input(0)), Quantized::of(call, 1)),
              call.optional(4));
}

/// The first `count` fields of `bits` bits in each row of bytes, lowest first.
Var unpack_rows(Var bytes, int64_t rows, int64_t bits, const Dim& count) {
  Vars fields;
  const Var packed = bytes.reshape({rows, floor_div(bytes.count(), rows)});
  for (int64_t shift = 0; shift < 8; shift += bits) {
    const Var moved = elementwise(Op::Shift, {packed, packed.like_size(shift)},
                                  {attribute::text("direction", "right")});
    fields.push_back(both(moved, packed.like_size((1 << bits) - 1)));
  }
  return stack(fields, 2).merge(1, 2).slice(1, 0, count);
}

/// Weights in blocks of a few bits each. They are made floats once, as the model loads.
Results matmul_n_bits(Call& call) {
  call.allow({"accuracy_level"});  // It permits less precision, and does not demand it.
  const Var a = call.input(0);
  const int64_t columns = call.positive("N");
  const int64_t block = call.positive("block_size");
  const int64_t bits = call.positive("bits", 4);
  if (8 % bits != 0) {
    throw unsupported("weights of {} bits are not implemented", bits);
  }
  const Dim blocks = ceil_div(call.positive("K"), block);
  Var origin = call.has(3) ? call.input(3) : a.like(1 << (bits - 1));
  if (call.has(3)) {
    origin = is_float(origin.dtype()) ? origin : unpack_rows(origin, columns, bits, blocks);
    origin = origin.reshape({columns, blocks, 1}).cast(a.dtype());
  }
  const Var levels = unpack_rows(call.input(1), columns, bits, blocks * block)
                         .unmerge(1, {blocks, block})
                         .cast(a.dtype());
  const Var weights = ((levels - origin) * call.input(2).reshape({columns, blocks, 1}))
                          .merge(1, 2)
                          .slice(1, 0, call.positive("K"));
  return plus(matmul(a, weights, false, true), call.optional(5));
}

Var integer_convolution(Call& call, const Quantized& x, const Quantized& weights) {
  if (!x.has_one_zero_point()) {
    return convolve(call, x.per_axis(1).centered(), weights.per_axis(0).centered(), {});
  }
  return emit(Op::IntegerConv,
              {x.values, weights.values, x.zero_point ? x.zero_point.scalar() : Var(),
               weights.zero_point ? weights.zero_point.flat() : Var()},
              convolution_attributes(call, x.values, weights.values));
}

Results conv_integer(Call& call) {
  return integer_convolution(call, {call.input(0), {}, call.optional(2)},
                             {call.input(1), {}, call.optional(3)});
}

Results qlinear_conv(Call& call) {
  const Quantized x = Quantized::of(call, 0).per_axis(1);
  const Quantized weights = Quantized::of(call, 3);
  const Var bias = call.optional(8);
  const Var unit = x.scale.scalar() * weights.scale.flat();
  if (are_constant(x, weights)) {
    const Var y = convolve(call, x.real(), weights.per_axis(0).real(), real_bias(bias, unit));
    return requantize(call, y, 6);
  }
  const Var sums = integer_convolution(call, x, weights);
  const size_t rank = sums.rank();
  return requantize(call, bias ? sums + bias.along(1, rank) : sums, unit.along(1, rank), 6);
}

constexpr auto kIntegerProductRules = std::to_array<Rule>({
    {"ConvInteger", conv_integer},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
    {"com.microsoft.MatMulNBits", matmul_n_bits},
    {"com.microsoft.QGemm", qgemm},
});

}  // namespace

Rules integer_product_rules() {
  return kIntegerProductRules;
}

}  // namespace tenon::core::onnx

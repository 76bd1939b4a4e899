// Quantizing, dequantizing, and ONNX Runtime's operators that do both round a float one.
#include <array>
#include <utility>

#include "formats/onnx/quantized.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"

namespace tenon::core::onnx {
namespace {

/// Brings the scale and zero point, inputs 1 and 2, to shapes that broadcast to input 0.
Quantized with_parameters(Call& call) {
  Quantized x = Quantized::of(call, 0);
  const int64_t axis = call.integer("axis", 1);
  if (x.zero_point && x.scale.rank() == 0) {
    x.zero_point = x.zero_point.scalar();
  }
  if (call.integer("block_size", 0) != 0) {
    const int64_t block = call.positive("block_size");
    for (Var* parameter : {&x.scale, &x.zero_point}) {
      if (*parameter && parameter->count() != 1) {
        *parameter = parameter->repeat(axis, block, true).slice(axis, 0, x.values.extent(axis));
      }
    }
  }
  return x.per_axis(axis);
}

Results quantize_linear(Call& call) {
  call.allow({"saturate"});  // Only 8-bit floats heed it.
  const Quantized x = with_parameters(call);
  const DType precision =
      call.dtype("precision", is_float(x.scale.dtype()) ? x.scale.dtype() : DType::Float32);
  const TensorProto* stored = call.item(2).stored;
  const int64_t code = call.integer("output_dtype", 0);
  const std::optional<NarrowType> narrow =
      narrow_type(stored != nullptr ? stored->data_type : code);
  const Var y = quantize(x.values.cast(precision), x.scale.cast(precision), x.zero_point,
                         narrow ? narrow->holder : call.dtype("output_dtype", DType::UInt8));
  if (!narrow) {
    return y;
  }
  const int levels = 1 << narrow->bits;
  const int lowest = is_unsigned(narrow->holder) ? 0 : -levels / 2;
  return minimum(maximum(y, y.like(lowest)), y.like(lowest + levels - 1));
}

Results dequantize_linear(Call& call) {
  Quantized x = with_parameters(call);
  const DType dtype = call.dtype("output_dtype", x.scale.dtype());
  if (dtype != x.scale.dtype()) {
    x.scale = x.scale.widened();
  }
  return x.real().cast(dtype);
}

Results dynamic_quantize_linear(Call& call) {
  const Quantized y = Quantized::dynamically(call.input(0));
  return {y.values, y.scale, y.zero_point};
}

Var real_input(Call& call, size_t first) {
  return Quantized::of(call, first).per_axis(0).real();
}

/// Quantizes by the inputs from `first` on, to the type of input `model` if there is no zero point.
Var quantize_result(Call& call, Var y, size_t first, size_t model = 0) {
  return quantize(y, call.input(first), call.optional(first + 1), call.input(model).dtype());
}

template <Op op>
Results quantized_binary(Call& call) {
  return quantize_result(call, elementwise(op, {real_input(call, 0), real_input(call, 3)}), 6);
}

Results sigmoid(Call& call) {
  return quantize_result(call, real_input(call, 0).apply(Op::Sigmoid), 3);
}

Results quantized_leaky_relu(Call& call) {
  const Attribute alpha = attribute::real("alpha", call.real("alpha", 0.01F));
  return quantize_result(call, emit(Op::LeakyRelu, {real_input(call, 0)}, {alpha}), 3);
}

Results normalized_exponential(Call& call) {
  const Var x = real_input(call, 0);
  const auto axis = static_cast<int64_t>(x.axis(call.integer("axis", -1)));
  const Var rows = call.integer("opset") < 13 ? x.merge(axis, -1) : x;
  return quantize_result(call, softmax(rows, axis).reshape(x.shape()), 3);
}

template <bool is_global>
Results quantized_average(Call& call) {
  const int64_t channel_axis = call.flag("channels_last") ? -1 : 1;
  const Var x = real_input(call, 0).move_axis(channel_axis, 1);
  const Var y = is_global ? global_pool(Op::ReduceMean, x) : average_pool(call, x);
  return quantize_result(call, y.move_axis(1, channel_axis), 3);
}

Results quantized_concat(Call& call) {
  Vars parts;
  for (size_t first = 2; first < call.input_count(); first += 3) {
    parts.push_back(real_input(call, first));
  }
  return quantize_result(call, concat(parts, call.integer("axis")), 0, 2);
}

Results quantized_select_elements(Call& call) {
  return quantize_result(call, where(call.input(0), real_input(call, 1), real_input(call, 4)), 7,
                         1);
}

constexpr auto kQuantizationRules = std::to_array<Rule>({
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.QLinearAdd", quantized_binary<Op::Add>},
    {"com.microsoft.QLinearAveragePool", quantized_average<false>},
    {"com.microsoft.QLinearConcat", quantized_concat},
    {"com.microsoft.QLinearGlobalAveragePool", quantized_average<true>},
    {"com.microsoft.QLinearLeakyRelu", quantized_leaky_relu},
    {"com.microsoft.QLinearMul", quantized_binary<Op::Mul>},
    {"com.microsoft.QLinearSigmoid", sigmoid},
    {"com.microsoft.QLinearSoftmax", normalized_exponential},
    {"com.microsoft.QLinearWhere", quantized_select_elements},
    {"com.microsoft.QuantizeLinear", quantize_linear},
});

}  // namespace

Rules quantization_rules() {
  return kQuantizationRules;
}

}  // namespace tenon::core::onnx

// PaddleSlim's three encodings, as Quantize and Dequantize. A scale in the file is the greatest
// magnitude, not the step. Integers that Paddle holds as floats are a Dequantize with a step of 1.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// The greatest level.
double levels_of(double bits) {
  if (std::isnan(bits) || bits < 2 || bits > 16) {
    throw unsupported("quantization to {} bits is not implemented", bits);
  }
  return std::exp2(std::floor(bits) - 1) - 1;
}

std::optional<Tensor> constant_of(Var x) {
  return x.builder().constant_of(x.id());
}

/// Computed now if it can be, since a quantized node needs constant steps.
Var step_of(Var scale, double levels) {
  const std::optional<Tensor> known = constant_of(scale);
  if (!known) {
    return maximum(scale, scale.like(1e-30)) / levels;
  }
  std::vector<double> steps(known->count());
  for (int64_t i = 0; i < known->count(); ++i) {
    steps[i] = std::max(known->as_double(i), 1e-30) / levels;
  }
  return {scale.builder(),
          scale.builder().constant(Tensor::from_doubles(DType::Float32, known->extents(), steps))};
}

/// Makes a scale broadcast to x.
Var placed(Var scale, Var x, int64_t axis) {
  return scale.count() == 1 ? scale.scalar() : scale.along(x.axis(axis), x.rank());
}

Var dequantize(Var integers, Var step) {
  return elementwise(Op::Dequantize, {integers, step, integers.like(0)});
}

/// Calls `visit` with each element's index, and that of its scale along `axis`.
template <typename Visit>
void for_each_element(const Tensor& tensor, size_t axis, int64_t scales, const Visit& visit) {
  const int64_t run =
      scales == 1 ? tensor.count() : element_count(std::span(tensor.extents()).subspan(axis + 1));
  for (int64_t start = 0; start < tensor.count(); start += run) {
    const int64_t channel = start / run % scales;
    for (int64_t i = start; i < start + run; ++i) {
      visit(i, channel);
    }
  }
}

/// The integers that x holds as floats, if it is known to.
Var as_integers(Var x) {
  Builder& builder = x.builder();
  if (const Node* node = builder.graph().producer(x.id(), Op::Dequantize)) {
    return known_number({builder, node->inputs[1]}) == 1.0 ? Var(builder, node->inputs[0]) : Var();
  }
  const std::optional<Tensor> known = constant_of(x);
  if (x.dtype() != DType::Float32 || !known) {
    return x.dtype() == DType::Int8 ? x : Var();
  }
  Tensor integers(DType::Int8, known->extents());
  for (int64_t i = 0; i < known->count(); ++i) {
    const float value = known->data<float>()[i];
    if (value < -128 || value > 127 || value != std::trunc(value)) {
      return {};
    }
    integers.mutable_data<int8_t>()[i] = static_cast<int8_t>(value);
  }
  return {builder, builder.constant(std::move(integers))};
}

Var scaled_by(Var x, Var step) {
  const Var integers = as_integers(x);
  return integers ? dequantize(integers, step) : x.cast(step.dtype()) * step;
}

/// No element of x is below this.
double least_of(const Graph& graph, ValueId x) {
  for (NodeId id = graph.values[x].producer; id != kNoNode;) {
    const Node& node = graph.nodes[id];
    switch (node.op) {
      case Op::Relu:
      case Op::Sigmoid:
      case Op::HardSigmoid:
      case Op::Softmax:
        return 0;
      case Op::HardSwish:
      case Op::Silu:
      case Op::Gelu:
        return -0.375;
      case Op::Clip:
        return node.real("min");
      case Op::Reshape:
      case Op::Transpose:
      case Op::MaxPool:
      case Op::AveragePool:
      case Op::ReduceMean:
        id = graph.values[node.inputs[0]].producer;
        break;
      default:
        id = kNoNode;
    }
  }
  return -std::numeric_limits<double>::infinity();
}

/// How an operator turns reals into integers.
struct Quantizer {
  /// With `round_type` 0, ties go to even and the levels reach one further below zero.
  Quantizer(Call& call, Var greatest, int64_t default_rounding)
      : levels(levels_of(call.real("bit_length", 8))),
        rounds_to_even(call.integer("round_type", default_rounding) == 0),
        lowest(rounds_to_even ? -levels - 1 : -levels),
        scale(greatest.cast(DType::Float32)),
        step(step_of(scale, levels)) {}

  /// Weights get Paddle's own arithmetic, so that each has the same level.
  Var weights(const Tensor& reals, const Tensor& scales) const {
    const auto axis =
        std::ranges::find(scales.extents(), scales.count()) - scales.extents().begin();
    if (scales.count() != 1 && (scales.count() == 0 || scales.count() != reals.extents()[axis])) {
      throw invalid("there are {} scales for {}", scales.count(), to_string(reals.extents()));
    }
    Tensor integers(DType::Int8, reals.extents());
    for_each_element(reals, axis, scales.count(), [&](int64_t i, int64_t channel) {
      const float greatest = scales.data<float>()[channel];
      const float inverse = 1 / (greatest <= 1e-30F ? greatest + 1e-6F : greatest);
      const float exact = static_cast<float>(levels) * inverse * reals.data<float>()[i];
      const double level = rounds_to_even ? std::nearbyint(exact) : std::round(exact);
      integers.mutable_data<int8_t>()[i] =
          static_cast<int8_t>(std::isnan(level) ? 0 : std::clamp(level, lowest, levels));
    });
    return {scale.builder(), scale.builder().constant(std::move(integers))};
  }

  Var operator()(Var input) const {
    Var x = input.cast(DType::Float32);
    const std::optional<Tensor> reals = constant_of(x);
    const std::optional<Tensor> scales = constant_of(scale);
    if (reals && scales && levels <= 127) {
      return weights(*reals, *scales);
    }
    const std::optional<double> known = known_number(step);
    const bool clips_low =
        lowest != -128 && (!known || least_of(x.builder().graph(), x.id()) < lowest * *known);
    if (known && (clips_low || levels != 127)) {
      x = clip(x, lowest * *known,
               levels != 127 ? levels * *known : std::numeric_limits<double>::infinity());
    } else if (clips_low || levels != 127) {
      x = minimum(maximum(x, step * lowest), step * levels);
    }
    return elementwise(
        Op::Quantize,
        {x, step, number_of(x.builder(), 0, levels <= 127 ? DType::Int8 : DType::Int16)});
  }

  double levels;
  bool rounds_to_even;
  double lowest;
  Var scale;
  Var step;
};

/// The greatest magnitude of x, in all or in each entry of `axis`.
Var greatest_of(Var x, std::optional<size_t> axis) {
  const std::optional<Tensor> known = constant_of(x);
  if (!known || x.dtype() != DType::Float32 || known->count() == 0) {
    Extents others = axis_range(0, x.rank());
    std::erase(others, axis ? static_cast<int64_t>(*axis) : -1);
    return x.apply(Op::Abs).reduce(Op::ReduceMax, others).flat();
  }
  std::vector<float> greatest(axis ? known->extents()[*axis] : 1);
  for_each_element(*known, axis.value_or(0), std::ssize(greatest), [&](int64_t i, int64_t channel) {
    greatest[channel] = std::max(greatest[channel], std::abs(known->data<float>()[i]));
  });
  return float_list(x.builder(), greatest);
}

/// The scale is the one that training stored, or else that of the tensor itself.
Results fake_quantize(Call& call) {
  call.allow({"Iter", "InAccum", "InState", "window_size", "moving_rate"});
  const Var x = call.input();
  const bool is_per_channel = call.type().starts_with("fake_channel_wise");
  const int64_t axis = call.integer("quant_axis", 0);
  const Var scale =
      call.has("InScale")
          ? call.input("InScale")
          : greatest_of(x, is_per_channel ? std::optional(x.axis(axis)) : std::nullopt);
  const Quantizer quantizer(call, placed(scale, x, axis), 1);
  const bool restores = call.type().find("dequantize") != std::string::npos;
  const Var y = dequantize(quantizer(x), restores ? quantizer.step : quantizer.step.like(1));
  return Results(y.cast(x.dtype())).with("OutScale", scale);
}

Results fake_dequantize(Call& call) {
  const Var x = call.input();
  const Var scale = call.has("Scale") ? call.input("Scale").scalar()
                                      : number_of(call.builder(), 1, DType::Float32);
  return scaled_by(x, step_of(scale, call.real("max_range")));
}

/// With a second scale, x is a product: the first is its weights', and the second its input's.
Results fake_dequantize_channels(Call& call) {
  const Var x = call.input();
  const Vars scales = call.inputs("Scales");
  std::vector<double> bits = call.reals("quant_bits");
  bits.resize(2, 8);
  const int64_t weights_axis = call.integer("quant_axis", 0);
  const int64_t product_axis = call.integer("x_num_col_dims", 1) > 1 ? -1 : 1;
  if (scales.empty() || scales.size() > 2) {
    throw invalid("it has {} scales, but must have one or two", scales.size());
  }
  const Var step = step_of(placed(scales[0], x, scales.size() == 1 ? weights_axis : product_axis),
                           levels_of(bits[0]));
  return scales.size() == 1 ? scaled_by(x, step)
                            : x * (step * step_of(scales[1].scalar(), levels_of(bits[1])));
}

Results convert_linearly(Call& call) {
  call.allow({"InAccum", "InState", "moving_rate"});
  const Var x = call.input();
  const Var zero = call.optional("ZeroPoint");
  const std::optional<Tensor> known = zero ? constant_of(zero) : std::nullopt;
  for (int64_t i = 0; zero && i < (known ? known->count() : 1); ++i) {
    if (!known || known->as_double(i) != 0) {
      throw unsupported("a \"ZeroPoint\" other than 0 is not implemented, as in Paddle");
    }
  }
  const Quantizer quantizer(call, placed(call.input("Scale"), x, call.integer("quant_axis", 0)), 0);
  if (call.real("qmax", quantizer.levels) != quantizer.levels ||
      call.real("qmin", quantizer.lowest) > -quantizer.levels) {
    throw unsupported("only the \"qmin\" and \"qmax\" of signed integers are implemented");
  }
  if (call.flag("only_observer")) {
    return x;
  }
  return call.type() == "quantize_linear" ? dequantize(quantizer(x), quantizer.step.like(1))
                                          : scaled_by(x, quantizer.step);
}

/// It only records a range.
Results observer(Call& call) {
  call.allow({"InAccum", "InState", "moving_rate"});
  return Results().with("Out", call.input());
}

constexpr auto kQuantizationRules = std::to_array<Rule>({
    {"fake_channel_wise_dequantize_max_abs", fake_dequantize_channels},
    {"fake_channel_wise_quantize_abs_max", fake_quantize},
    {"fake_channel_wise_quantize_dequantize_abs_max", fake_quantize},
    {"fake_dequantize_max_abs", fake_dequantize},
    {"fake_quantize_abs_max fake_quantize_dequantize_abs_max", fake_quantize},
    {"fake_quantize_dequantize_moving_average_abs_max", fake_quantize},
    {"fake_quantize_moving_average_abs_max fake_quantize_range_abs_max", fake_quantize},
    {"moving_average_abs_max_scale", observer},
    {"quantize_linear dequantize_linear", convert_linearly},
});

}  // namespace

Rules quantization_rules() {
  return kQuantizationRules;
}

}  // namespace tenon::core::paddle

// Normalization over batches, channels, groups and the last axes.
#include <algorithm>
#include <array>

#include "formats/normalization.hpp"
#include "formats/onnx/quantized.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results batch_normalization(Call& call) {
  call.allow({"is_test", "momentum", "spatial"});  // The parameters' rank shows `spatial`.
  const Var input = call.input(0).expect_rank("the input", 1, TENON_MAX_RANK);
  const Var x = input.rank() == 1 ? input.unsqueeze(1) : input;
  const DType precise = x.widened().dtype();
  const auto parameter = [&](size_t index) {
    const Var given = call.input(index).cast(precise);
    return given.rank() == 1 ? given.along(1, x.rank()) : given.with_rank(x.rank());
  };
  Var mean = parameter(3);
  Var variance = parameter(4);
  Vars results(1);
  if (call.flag("training_mode")) {
    Extents axes = axis_range(0, x.rank());
    axes.erase(axes.begin() + 1);
    mean = mean_over(x.widened(), axes);
    variance = variance_over(x.widened(), mean, axes);
    const double momentum = call.real("momentum", 0.9F);
    for (const size_t index : {3, 4}) {
      const Var running =
          parameter(index) * momentum + (index == 3 ? mean : variance) * (1 - momentum);
      results.push_back(running.flat().cast(call.input(index).dtype()));
    }
  }
  const Var factor = parameter(1) / (variance + call.real("epsilon", 1e-5F)).apply(Op::Sqrt);
  const Var offset = parameter(2) - mean * factor;
  results[0] = (x * factor.cast(x.dtype()) + offset.cast(x.dtype())).reshape(input.shape());
  return results;
}

Results layer_normalization(Call& call) {
  const Var x = call.input(0);
  const int64_t axis = call.integer("axis", -1);
  const float epsilon = call.real("epsilon", 1e-5F);
  const DType stash = call.dtype("stash_type", DType::Float32);
  const Var y = normalize_from(Op::LayerNorm, x, axis, call.input(1), call.optional(2), epsilon);
  if (!call.wants(1) && !call.wants(2)) {
    return y;
  }
  const Extents axes = axis_range(x.axis(axis), x.rank());
  const Var mean = mean_over(x.widened(), axes);
  const Var deviation = (variance_over(x.widened(), mean, axes) + epsilon).apply(Op::Sqrt);
  return {y, mean.cast(stash), (mean.like(1) / deviation).cast(stash)};
}

Results rms_normalization(Call& call) {
  call.allow({"stash_type"});  // Statistics always have at least float32's precision.
  return normalize_from(Op::RmsNorm, call.input(0), call.integer("axis", -1), call.input(1), {},
                        call.real("epsilon", 1e-5F));
}

/// ONNX Runtime's sum of a residual connection, with the normalization that follows it.
template <Op op>
Results skip_normalization(Call& call) {
  const bool has_shift = op == Op::LayerNorm;
  const Var sum = plus(call.input(0), call.optional(has_shift ? 4 : 3)) + call.input(1);
  const Var y = normalize_from(op, sum, -1, call.input(2), has_shift ? call.optional(3) : Var(),
                               call.real("epsilon", 1e-12F));
  if (call.wants(1) || call.wants(2)) {
    throw unsupported("the outputs for training are not implemented");
  }
  return {y, {}, {}, sum};
}

/// ONNX Runtime's input layer of BERT. The quantized form has five scales and then five zero points
/// after the mask.
template <bool is_quantized>
Results embed_layer_normalization(Call& call) {
  const auto weights = [&](size_t index, Var rows = {}) {
    const Var values = rows ? call.input(index).gather(0, rows) : call.input(index);
    return is_quantized ? Quantized{values, call.input(index + 6), call.input(index + 11)}.real()
                        : values;
  };
  call.allow({"mask_index_type"});
  const Var tokens = call.input(0).expect_rank("input_ids", 2, 2);
  const Var positions =
      !is_quantized && call.has(8) ? call.input(8) : iota(call.builder(), tokens.extent(1));
  Var sum = weights(2, tokens) + weights(3, positions);
  if (call.has(1) || call.has(4)) {
    sum = sum + weights(4, call.input(1));
  }
  const Var lengths = call.has(7) ? call.input(7).reduce(Op::ReduceSum, {1}).squeeze(1)
                                  : tokens.like(0).expand({tokens.extent(0)});
  return {
      normalize_from(Op::LayerNorm, sum, -1, weights(5), weights(6), call.real("epsilon", 1e-12F)),
      lengths, sum};
}

Var normalize_groups(Call& call, const Dim& groups, bool has_group_parameters) {
  const Var x = call.input(0).expect_rank("the input", 2, TENON_MAX_RANK);
  const Var grouped =
      x.unmerge(1, {groups, x.extent(1) == groups ? 1 : floor_div(x.extent(1), groups)});
  Var y = normalize_from(Op::LayerNorm, grouped, 2, {}, {}, call.real("epsilon", 1e-5F));
  y = has_group_parameters ? y : y.reshape(x.shape());
  return (y * call.input(1).along(1, y.rank()) + call.input(2).along(1, y.rank()))
      .reshape(x.shape());
}

Results instance_normalization(Call& call) {
  return normalize_groups(call, call.input(0).extent(1), false);
}

Results group_normalization(Call& call) {
  call.allow({"stash_type"});
  const int64_t groups = call.positive("num_groups");
  return normalize_groups(call, groups, call.opset() < 21 && call.input(1).count() == groups);
}

Results mean_variance_normalization(Call& call) {
  const Var x = call.input(0).widened();
  Extents axes = call.find("axes") != nullptr ? call.integers("axes") : Extents{0, 2, 3};
  if (call.opset() < 9 && call.flag("across_channels")) {
    axes = axis_range(0, x.rank());
  }
  const Var mean = mean_over(x, axes);
  if (call.opset() < 9 && !call.flag("normalize_variance", true)) {
    return (x - mean).cast(call.input(0).dtype());
  }
  return ((x - mean) / (variance_over(x, mean, axes).apply(Op::Sqrt) + 1e-9))
      .cast(call.input(0).dtype());
}

Results lp_normalization(Call& call) {
  const Var x = call.input(0).widened();
  const Extents axes{call.integer("axis", -1)};
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) {
    throw invalid("the attribute \"p\" is {}, but must be 1 or 2", p);
  }
  const Var norm = p == 1 ? x.apply(Op::Abs).reduce(Op::ReduceSum, axes)
                          : (x * x).reduce(Op::ReduceSum, axes).apply(Op::Sqrt);
  return (x / where(is_equal(norm, x.like(0)), x.like(1), norm)).cast(call.input(0).dtype());
}

Results local_response_normalization(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 3, TENON_MAX_RANK).widened();
  const int64_t size = call.positive("size");
  const Var base =
      mean_square_of_channels(x, size) * call.real("alpha", 1e-4F) + call.real("bias", 1);
  return (x / elementwise(Op::Pow, {base, x.like(call.real("beta", 0.75F))}))
      .cast(call.input(0).dtype());
}

constexpr auto kNormalizationRules = std::to_array<Rule>({
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization},
    {"LayerNormalization", layer_normalization},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", rms_normalization},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization<false>},
    {"com.microsoft.QEmbedLayerNormalization", embed_layer_normalization<true>},
    {"com.microsoft.SkipLayerNormalization", skip_normalization<Op::LayerNorm>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization<Op::RmsNorm>},
});

}  // namespace

Rules normalization_rules() {
  return kNormalizationRules;
}

}  // namespace tenon::core::onnx

// Normalization over batches, channels, groups and the last axes.
#include <array>
#include <cmath>

#include "formats/normalization.hpp"
#include "formats/paddle/rules.hpp"
#include "formats/paddle/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// x * Scale + Bias along the channels, where either may be absent.
Var affine(Call& call, Var x) {
  const auto parameter = [&](std::string_view slot) {
    return call.input(slot).cast(x.dtype()).along(1, x.rank());
  };
  const Var y = call.has("Scale") ? x * parameter("Scale") : x;
  return call.has("Bias") ? y + parameter("Bias") : y;
}

float epsilon_of(Call& call) {
  return static_cast<float>(call.real("epsilon", 1e-5));
}

/// With the stored statistics, as at inference.
Results batch_norm(Call& call) {
  call.allow({"momentum", "MomentumTensor", "use_global_stats"});
  const Var x = call.input().expect_rank("the input", 2, TENON_MAX_RANK);
  const size_t axis = call.is_channels_last("data_layout") ? x.rank() - 1 : 1;
  const auto parameter = [&](std::string_view slot, double absent) {
    const Var wide = x.widened();
    return call.has(slot) ? call.input(slot).cast(wide.dtype()).along(axis, x.rank())
                          : wide.like(absent);
  };
  const Var factor =
      parameter("Scale", 1) / (parameter("Variance", 1) + epsilon_of(call)).apply(Op::Sqrt);
  const Var offset = parameter("Bias", 0) - parameter("Mean", 0) * factor;
  const Var y = x * factor.cast(x.dtype()) + offset.cast(x.dtype());
  return call.flag("fuse_with_relu") ? y.apply(Op::Relu) : y;
}

Results affine_channel(Call& call) {
  const Layout layout(call, "data_layout");
  return layout.restored(affine(call, layout.channels_first(call.input())));
}

Results layer_norm(Call& call) {
  const Var x = call.input();
  const int64_t axis = call.integer("begin_norm_axis", 1);
  const auto parameter = [&](std::string_view slot) {
    return call.has(slot) ? call.input(slot).cast(x.dtype()).flat() : Var();
  };
  return emit(Op::LayerNorm, {x.merge(axis, -1), parameter("Scale"), parameter("Bias")},
              {attribute::real("epsilon", epsilon_of(call))})
      .reshape(x.shape());
}

Results group_norm(Call& call) {
  const Layout layout(call, "data_layout");
  const Var x = layout.channels_first(call.input().expect_rank("the input", 2, TENON_MAX_RANK));
  const bool is_instance = call.type() == "instance_norm";
  const Dim groups = is_instance ? x.extent(1) : call.positive("groups");
  const Var grouped = x.unmerge(1, {groups, is_instance ? 1 : floor_div(x.extent(1), groups)});
  const Var y = normalize_from(Op::LayerNorm, grouped, 2, {}, {}, epsilon_of(call));
  return layout.restored(affine(call, y.reshape(x.shape())));
}

Results l2_normalize(Call& call) {
  const Var x = call.input();
  const Var sum = (x * x).reduce(Op::ReduceSum, {call.integer("axis", 1)});
  return x / (sum + call.real("epsilon", 1e-10)).apply(Op::Sqrt);
}

Results local_response(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input().expect_rank("the input", 4, 4));
  const int64_t size = call.positive("n", 5);
  const Var base =
      mean_square_of_channels(x, size) * (call.real("alpha", 1e-4) * static_cast<double>(size)) +
      call.real("k", 2);
  return layout.restored(x / elementwise(Op::Pow, {base, x.like(call.real("beta", 0.75))}));
}

template <Op op>
Results softmax_along(Call& call) {
  call.allow({"data_format"});
  const Var x = call.input().with_rank(1);
  return emit(op, {x}, {attribute::integer("axis", call.axis_of(x, -1))})
      .reshape(call.input().shape());
}

constexpr auto kNormalizationRules = std::to_array<Rule>({
    {"affine_channel", affine_channel},
    {"batch_norm sync_batch_norm", batch_norm},
    {"group_norm instance_norm", group_norm},
    {"layer_norm", layer_norm},
    {"log_softmax", softmax_along<Op::LogSoftmax>},
    {"lrn", local_response},
    {"norm", l2_normalize},
    {"softmax", softmax_along<Op::Softmax>},
});

}  // namespace

Rules normalization_rules() {
  return kNormalizationRules;
}

}  // namespace tenon::core::paddle

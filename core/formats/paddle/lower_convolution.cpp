// Convolutions, plain, transposed and deformable.
#include <array>

#include "formats/paddle/rules.hpp"
#include "formats/paddle/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

SlidingWindow window_for(Call& call, Var x, Var weights) {
  const size_t rank = x.expect_rank("the input", 3, TENON_MAX_RANK).rank();
  const Shape shape = weights.expect_rank("the filter", rank, rank).shape();
  return window_of(call, x, {shape.begin() + 2, shape.end()});
}

Attributes with_groups(Call& call, const SlidingWindow& window) {
  return window.attributes({attribute::integer("groups", call.positive("groups", 1))});
}

Var bias_of(Call& call) {
  return call.has("Bias") ? call.input("Bias").flat() : Var();
}

/// An optimised model's may have a bias, a residual and an activation.
Results conv(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input("Input"));
  const Var weights = call.input("Filter");
  Var y = layout.restored(
      emit(Op::Conv, {x, weights, bias_of(call)}, with_groups(call, window_for(call, x, weights))));
  call.allow({"fuse_residual_connection", "fuse_brelu_threshold"});
  y = plus(y, call.optional("ResidualData"));
  y = call.flag("fuse_relu") ? y.apply(Op::Relu) : y;
  return fused_activation(call, call.type() == "conv2d_fusion" ? "activation" : "fuse_activation",
                          y);
}

Results conv_transpose(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input("Input"));
  const Var weights = call.input("Filter");
  SlidingWindow window = window_for(call, x, weights);
  const size_t rank = window.rank();
  const Dims extra = per_axis(call.list("output_padding"), "output_padding", rank, 0);
  const Dims wanted = call.list("output_size");
  for (size_t i = 0; i < rank; ++i) {
    const Dim full = (x.shape()[i + 2] - 1) * window.strides[i] + window.reach(i);
    window.pads[rank + i] =
        wanted.empty() ? window.pads[rank + i] - extra[i]
                       : full - window.pads[i] - per_axis(wanted, "output_size", rank, 0)[i];
  }
  return layout.restored(
      emit(Op::ConvTranspose, {x, weights, bias_of(call)}, with_groups(call, window)));
}

Results deformable_conv(Call& call) {
  call.allow({"im2col_step"});
  const Var x = call.input("Input").expect_rank("the input", 4, 4);
  const Var weights = call.input("Filter");
  return deformable_convolution(
             x.widened(), weights.widened(), window_for(call, x, weights),
             call.positive("groups", 1),
             {call.input("Offset"), call.optional("Mask"), call.positive("deformable_groups", 1)})
      .cast(x.dtype());
}

/// Each window's elements as a column.
Results unfold(Call& call) {
  Var x = call.input().expect_rank("the input", 4, 4);
  const SlidingWindow window{per_axis(call.list("kernel_sizes"), "kernel_sizes", 2, 0),
                             per_axis(call.list("strides"), "strides", 2, 1),
                             per_axis(call.list("dilations"), "dilations", 2, 1),
                             per_axis(call.list("paddings"), "paddings", 4, 0)};
  window.check();
  for (const size_t i : {1, 0}) {
    const auto axis = static_cast<int64_t>(i) + 2;
    x = x.pad(axis, window.pads[i], window.pads[2 + i]);
    const Dim count = floor_div(x.extent(axis) - window.reach(i), window.strides[i]) + 1;
    x = x.gather(axis, tap_positions(call.builder(), window, i, count));
  }
  return x.move_axis(4, 3).merge(4, 5).merge(1, 3);
}

constexpr auto kConvolutionRules = std::to_array<Rule>({
    {"conv2d conv3d depthwise_conv2d conv2d_fusion fused_conv2d", conv},
    {"conv2d_transpose conv3d_transpose depthwise_conv2d_transpose", conv_transpose},
    {"deformable_conv deformable_conv_v1", deformable_conv},
    {"unfold", unfold},
});

}  // namespace

Rules convolution_rules() {
  return kConvolutionRules;
}

}  // namespace tenon::core::paddle

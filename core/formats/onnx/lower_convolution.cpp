// Convolutions, plain, transposed and deformable.
#include <array>

#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results conv(Call& call) {
  return convolve(call, call.input(0), call.input(1), call.optional(2));
}

Results conv_transpose(Call& call) {
  const Var x = call.input(0);
  Window window(call, Window::kernel_of(call, x, call.input(1)));
  const size_t rank = window.rank();
  const Dims extra = call.integers("output_padding", rank, 0);
  const Extents wanted = call.integers("output_shape");
  if (!wanted.empty() && wanted.size() != rank && wanted.size() != rank + 2) {
    throw invalid("\"output_shape\" has {} entries for {} spatial axes", wanted.size(), rank);
  }
  for (size_t i = 0; i < rank; ++i) {
    const Dim extent = x.shape()[i + 2];
    if (!wanted.empty() || window.auto_pad.starts_with("SAME")) {
      const Dim full = (extent - 1) * window.strides[i] + window.reach(i) + extra[i];
      const Dim target =
          wanted.empty() ? extent * window.strides[i] : wanted[wanted.size() - rank + i];
      window.spread_pad(i, full - target, window.auto_pad == "SAME_UPPER");
    }
    window.pads[rank + i] = window.pads[rank + i] - extra[i];
  }
  return emit(Op::ConvTranspose, {x, call.input(1), call.optional(2)},
              window.attributes({attribute::integer("groups", call.positive("group", 1))}));
}

Results col2im(Call& call) {
  Builder& builder = call.builder();
  const Var columns = call.input(0).expect_rank("the input", 3, 3);
  const Dims image = call.input(1).integers();
  const Window window(call, call.input(2).integers());
  const size_t rank = window.rank();
  if (image.size() != rank) {
    throw invalid("the image has {} axes and the block {}", image.size(), rank);
  }
  Shape padded;
  Var places(builder, builder.scalar(0, DType::Int64));
  for (size_t i = 0; i < rank; ++i) {
    padded.push_back(image[i] + window.pads[i] + window.pads[rank + i]);
    const Dim count = floor_div(padded[i] - window.reach(i), window.strides[i]) + 1;
    places = places * places.like_size(padded[i]) +
             on_own_axes(tap_positions(builder, window, i, count), i, rank);
  }
  const Dim batch = columns.extent(0);
  const Dim channels = floor_div(columns.extent(1), product(window.kernel));
  const Var updates = columns.reshape({batch, channels, places.count()});
  Var y = emit(Op::ScatterElements,
               {columns.like(0).expand({batch, channels, product(padded)}),
                places.flat().expand(updates.shape()), updates},
               {attribute::integer("axis", 2), attribute::text("reduction", "add")})
              .unmerge(2, padded);
  for (size_t i = 0; i < rank; ++i) {
    y = y.slice(static_cast<int64_t>(i) + 2, window.pads[i], image[i]);
  }
  return y;
}

Results deform_conv(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 4, 4).widened();
  const Var weights = call.input(1).widened();
  const Var y = deformable_convolution(
      x, weights, Window::of_convolution(call, x, weights), call.positive("group", 1),
      {call.input(2), call.optional(4), call.positive("offset_group", 1)});
  return (call.has(3) ? y + call.input(3).widened().along(1, 4) : y).cast(call.input(0).dtype());
}

Results causal_conv_with_state(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 3, 3);
  const Var weights = call.input(1).expect_rank("the weight tensor", 3, 3);
  const Dim kept = weights.extent(2) - 1;
  const Var history = call.has(3) ? concat({call.input(3), x}, 2) : x.pad(2, kept, 0);
  const Var y =
      emit(Op::Conv,
           {history.widened(), weights.widened(), call.has(2) ? call.input(2).widened() : Var()},
           Window(call, {weights.extent(2)})
               .attributes({attribute::integer("groups", weights.extent(0))}));
  const bool is_linear = call.choice("activation", {"none", "silu", "swish"}) == "none";
  return {(is_linear ? y : y.apply(Op::Silu)).cast(x.dtype()), history.slice(2, x.extent(2), kept)};
}

constexpr auto kConvolutionRules = std::to_array<Rule>({
    {"CausalConvWithState", causal_conv_with_state},
    {"Col2Im", col2im},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"DeformConv", deform_conv},
});

}  // namespace

Rules convolution_rules() {
  return kConvolutionRules;
}

}  // namespace tenon::core::onnx

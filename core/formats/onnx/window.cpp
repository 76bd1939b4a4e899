#include "formats/onnx/window.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Window with_automatic_pads(Window window, Var x) {
  if (window.auto_pad.starts_with("SAME")) {
    window.pad_to_same(x, window.auto_pad == "SAME_UPPER");
  }
  return window;
}

}  // namespace

Window::Window(Call& call, Dims kernel_extents)
    : auto_pad(call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  kernel = std::move(kernel_extents);
  strides = call.integers("strides", rank(), 1);
  dilations = call.integers("dilations", rank(), 1);
  pads = call.integers("pads", 2 * rank(), 0);
  if (auto_pad != "NOTSET") {
    std::ranges::fill(pads, 0);
  }
  check();
}

Window Window::of_pool(Call& call, Var x) {
  const size_t rank = x.expect_rank("the input", 3, TENON_MAX_RANK).rank() - 2;
  return with_automatic_pads({call, call.integers("kernel_shape", rank, 0)}, x);
}

Dims Window::kernel_of(Call& call, Var x, Var weights) {
  const size_t rank = x.expect_rank("the input", 3, TENON_MAX_RANK).rank();
  const Shape shape = weights.expect_rank("the weight tensor", rank, rank).shape();
  Dims extents(shape.begin() + 2, shape.end());
  const Dims stated = to_shape(call.integers("kernel_shape"));
  if (!stated.empty() && is_constant(extents) && stated != extents) {
    throw invalid("\"kernel_shape\" is {}, but the weights are {}", to_string(stated),
                  to_string(shape));
  }
  return extents;
}

Window Window::of_convolution(Call& call, Var x, Var weights) {
  return with_automatic_pads({call, kernel_of(call, x, weights)}, x);
}

Attributes convolution_attributes(Call& call, Var x, Var weights) {
  return Window::of_convolution(call, x, weights)
      .attributes({attribute::integer("groups", call.positive("group", 1))});
}

Var convolve(Call& call, Var x, Var weights, Var bias) {
  return emit(Op::Conv, {x, weights, bias}, convolution_attributes(call, x, weights));
}

Var average_pool(Call& call, Var x) {
  const Window window = Window::of_pool(call, x);
  return emit(Op::AveragePool, {x},
              window.attributes({attribute::integers("kernel", window.kernel),
                                 attribute::flag("ceil_mode", call.flag("ceil_mode")),
                                 attribute::flag("count_pads", call.flag("count_include_pad"))}));
}

Var global_pool(Op op, Var x) {
  return x.reduce(op, axis_range(2, x.rank()));
}

}  // namespace tenon::core::onnx

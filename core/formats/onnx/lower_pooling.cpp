// Pools over windows and over whole images.
#include <array>
#include <utility>

#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results average(Call& call) {
  return average_pool(call, call.input(0));
}

template <Op op>
Results global(Call& call) {
  return global_pool(op, call.input(0));
}

Attributes max_pool_attributes(Call& call, const Window& window) {
  return window.attributes({attribute::integers("kernel", window.kernel),
                            attribute::flag("ceil_mode", call.flag("ceil_mode"))});
}

/// Turns row-major indices into the spatial axes of `x` into column-major ones.
Var to_column_major(Var indices, Var x) {
  Var result = indices.like(0);
  for (auto axis = static_cast<int64_t>(x.rank()) - 1; axis >= 2; --axis) {
    const Var extent = indices.like_size(x.extent(axis));
    const Var outer = indices / extent;
    result = result * extent + (indices - outer * extent);
    indices = outer;
  }
  return result;
}

Results max_pool(Call& call) {
  const Var x = call.input(0);
  const Attributes attributes = max_pool_attributes(call, Window::of_pool(call, x));
  const Var y = emit(Op::MaxPool, {x}, attributes);
  const bool is_column_major = call.flag("storage_order");
  if (!call.wants(1)) {
    return y;
  }
  const Var indices = emit(Op::ArgMaxPool, {x}, attributes);
  Shape planes(x.rank(), 1);
  planes[0] = x.extent(0);
  planes[1] = x.extent(1);
  const Var plane_starts = iota(call.builder(), product(planes)).reshape(planes) *
                           indices.like_size(x.merge(2, -1).extent(2));
  return {y, (is_column_major ? to_column_major(indices, x) : indices) + plane_starts};
}

Var raised(Var x, double exponent) {
  return elementwise(Op::Pow, {x, x.like(exponent)});
}

Results global_lp_pool(Call& call) {
  const auto p = static_cast<double>(call.positive("p", 2));
  const Var powers = raised(call.input(0).widened().apply(Op::Abs), p);
  return raised(global_pool(Op::ReduceSum, powers), 1 / p).cast(call.input(0).dtype());
}

Results lp_pool(Call& call) {
  const auto p = static_cast<double>(call.positive("p", 2));
  const Var powers = raised(call.input(0).widened().apply(Op::Abs), p);
  Window window = Window::of_pool(call, powers);
  const Shape result = emit(Op::MaxPool, {powers}, max_pool_attributes(call, window)).shape();
  // With explicit pads in place of ceil_mode, every window has the same divisor.
  for (size_t i = 0; i < window.rank(); ++i) {
    const Dim covered = (result[i + 2] - 1) * window.strides[i] + window.reach(i);
    window.pads[window.rank() + i] = max(covered - window.pads[i] - powers.shape()[i + 2], 0);
  }
  const Var mean = emit(Op::AveragePool, {powers},
                        window.attributes({attribute::integers("kernel", window.kernel),
                                           attribute::flag("ceil_mode", false),
                                           attribute::flag("count_pads", true)}));
  return raised(mean * mean.like_size(product(window.kernel)), 1 / p).cast(call.input(0).dtype());
}

Results max_unpool(Call& call) {
  const Var x = call.input(0);
  const Window window = Window::of_pool(call, x);
  Shape shape = x.shape();
  for (size_t i = 0; i < window.rank(); ++i) {
    shape[i + 2] = (shape[i + 2] - 1) * window.strides[i] + window.reach(i) - window.pads[i] -
                   window.pads[window.rank() + i];
  }
  Var y = emit(Op::ScatterElements,
               {x.like(0).expand({product(shape)}), call.input(1).flat(), x.flat()},
               {attribute::integer("axis", 0), attribute::text("reduction", "none")})
              .reshape(shape);
  const Shape wanted = call.has(2) ? call.input(2).integers() : shape;
  if (wanted.size() != shape.size()) {
    throw invalid("\"output_shape\" has {} entries for {} axes", wanted.size(), shape.size());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    y = y.pad(static_cast<int64_t>(axis), 0, wanted[axis] - shape[axis]);
  }
  return y;
}

constexpr auto kRules = std::to_array<Rule>({
    {"AveragePool", average},
    {"GlobalAveragePool", global<Op::ReduceMean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global<Op::ReduceMax>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxUnpool", max_unpool},
});

}  // namespace

Rules pooling_rules() {
  return kRules;
}

}  // namespace tenon::core::onnx

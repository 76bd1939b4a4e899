// Pools over windows and over whole images.
#include <array>
#include <limits>
#include <utility>

#include "formats/body.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

constexpr double kNeverGreatest = -std::numeric_limits<double>::infinity();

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

/// The maximum over each of `bins` parts of [first, last] on the last axis, which comes out second.
Var pool_range(Var x, Var first, Var last, const Dim& bins) {
  const Var width = maximum(last - first + 1, first.like(1)) / first.like_size(bins);
  const Var bin = iota(x.builder(), bins, first.dtype()).along(0, 3);
  const Var places = iota(x.builder(), x.extent(-1), first.dtype()) - first;
  const Var is_inside = both(elementwise(Op::LessOrEqual, {(bin * width).apply(Op::Floor), places}),
                             is_less(places, ((bin + 1) * width).apply(Op::Ceil)));
  return where(is_inside, x.unsqueeze(1), x.like(kNeverGreatest))
      .reduce(Op::ReduceMax, {3})
      .squeeze(3);
}

/// One region at a time, since masks for all of them at once would be too large.
Results max_roi_pool(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 4, 4);
  const Var regions = call.input(1).expect_rank("the list of regions", 2, 2).widened();
  const Dims bins = call.integers("pooled_shape", 2, 0);
  const float scale = call.real("spatial_scale", 1);
  const auto step = [&](Body& body, const Vars& own) {
    const Var region = body.pass(regions).gather(0, own[0]);
    const auto edge = [&](int64_t index) {
      const Var place = region.pick(0, index) * scale;
      return (place.apply(Op::Abs) + 0.5).apply(Op::Floor) * place.apply(Op::Sign);
    };
    const Var image = body.pass(x).gather(0, region.pick(0, 0).cast(DType::Int64));
    const Var y =
        pool_range(pool_range(image, edge(1), edge(3), bins[1]), edge(2), edge(4), bins[0]);
    return Vars{own[1], where(is_equal(y, y.like(kNeverGreatest)), y.like(0), y)};
  };
  return count_loop(call.builder(), regions.extent(0), {}, step)
      .front()
      .reshape({regions.extent(0), x.extent(1), bins[0], bins[1]});
}

constexpr auto kPoolingRules = std::to_array<Rule>({
    {"AveragePool", average},
    {"GlobalAveragePool", global<Op::ReduceMean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global<Op::ReduceMax>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxRoiPool", max_roi_pool},
    {"MaxUnpool", max_unpool},
});

}  // namespace

Rules pooling_rules() {
  return kPoolingRules;
}

}  // namespace tenon::core::onnx

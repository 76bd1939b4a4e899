#include "formats/sliding_window.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {

void SlidingWindow::check() const {
  for (const Dims* list : {&kernel, &strides, &dilations}) {
    if (std::ranges::any_of(*list, [](const Dim& entry) { return less(entry, 1) == 1; })) {
      throw invalid("the kernel's extents, strides and dilations must be given, and positive");
    }
  }
}

void SlidingWindow::pad_to_same(Var x, bool odd_goes_last) {
  for (size_t i = 0; i < rank(); ++i) {
    const Dim extent = x.shape()[i + 2];
    const Dim covered = (ceil_div(extent, strides[i]) - 1) * strides[i];
    spread_pad(i, max(covered + reach(i) - extent, 0), odd_goes_last);
  }
}

void SlidingWindow::spread_pad(size_t axis, const Dim& total, bool odd_goes_last) {
  // A negative total, which lengthens a transposed convolution's result, is all at the end.
  pads[axis] = floor_div(max(total, 0) + (odd_goes_last ? 0 : 1), 2);
  pads[rank() + axis] = total - pads[axis];
}

Attributes SlidingWindow::attributes(Attributes own) const {
  own.push_back(attribute::integers("strides", strides));
  own.push_back(attribute::integers("dilations", dilations));
  own.push_back(attribute::integers("pads", pads));
  own.push_back(attribute::flag("channels_last", false));
  return own;
}

Var tap_positions(Builder& builder, const SlidingWindow& window, size_t axis, const Dim& count) {
  const Var taps = iota(builder, window.kernel[axis]).unsqueeze(1);
  return taps * taps.like_size(window.dilations[axis]) +
         iota(builder, count) * taps.like_size(window.strides[axis]);
}

Var on_own_axes(Var positions, size_t axis, size_t rank) {
  Shape shape(2 * rank, 1);
  shape[axis] = positions.extent(0);
  shape[rank + axis] = positions.extent(1);
  return positions.reshape(shape);
}

Var deformable_convolution(Var x, Var weights, const SlidingWindow& window, int64_t groups,
                           const Deformation& deformation) {
  const int64_t offset_groups = deformation.groups;
  const Var offsets = deformation.offsets.expect_rank("the offset", 4, 4).widened();
  const Shape out{offsets.extent(2), offsets.extent(3)};
  const Dim batch = x.extent(0);
  const Dim images = batch * offset_groups;
  const Dim taps = product(window.kernel);

  const Var shifts =
      offsets.reshape({images, window.kernel[0], window.kernel[1], 2, out[0], out[1]});
  Vars coordinates;
  for (const size_t i : {1, 0}) {
    const Var regular = on_own_axes(tap_positions(x.builder(), window, i, out[i]), i, 2);
    const Var position = (regular - regular.like_size(window.pads[i])).cast(x.dtype()) +
                         shifts.pick(3, static_cast<int64_t>(i));
    coordinates.push_back((position * 2 + 1) / x.like_size(x.shape()[i + 2]) - 1);
  }
  const Var planes =
      x.reshape({images, floor_div(x.extent(1), offset_groups), x.extent(2), x.extent(3)});
  Var samples = emit(Op::GridSample,
                     {planes, stack(coordinates, -1).reshape({images, taps, product(out), 2})},
                     {attribute::text("mode", "linear"), attribute::text("padding", "zeros"),
                      attribute::flag("align_corners", false)});
  if (deformation.mask) {
    samples = samples * deformation.mask.widened().reshape({images, 1, taps, product(out)});
  }
  const Dim depth = weights.extent(1) * taps;
  return matmul(weights.reshape({groups, floor_div(weights.extent(0), groups), depth}),
                samples.reshape({batch, groups, depth, product(out)}))
      .reshape({batch, weights.extent(0), out[0], out[1]});
}

}  // namespace tenon::core

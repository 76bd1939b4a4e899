#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <tenon/sdk/graph.hpp>

#include "tasks.hpp"

namespace tenon::cpu {

inline constexpr size_t kMaxSpatialAxes = 3;

/// The i below `count` for which `first + i * step` is in [0, extent).
inline Range steps_inside(ptrdiff_t first, size_t step, size_t count, size_t extent) {
  const auto steps_to = [&](ptrdiff_t position) -> size_t {
    if (position <= first) {
      return 0;
    }
    const auto distance = static_cast<size_t>(position - first);
    return std::min(count, step == 1 ? distance : divide_up(distance, step));
  };
  return {steps_to(0), steps_to(static_cast<ptrdiff_t>(extent))};
}

/// What two ranges have in common; if nothing, an empty range inside `bounds`.
inline Range within(Range range, Range bounds) {
  const size_t begin = std::clamp(range.begin, bounds.begin, bounds.end);
  return {begin, std::clamp(range.end, begin, bounds.end)};
}

/// How many windows from `window` on can be computed together: the rest of `run`, or it alone.
inline size_t alike_from(size_t window, Range run) {
  return window >= run.begin && window < run.end ? run.end - window : 1;
}

struct ConvAxis {
  size_t input = 1;
  size_t output = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t pad = 0;  ///< Before the first element.

  /// What a tap of a window reads, which may be outside the input.
  ptrdiff_t position(size_t window, size_t tap) const {
    return static_cast<ptrdiff_t>(window * stride + tap * dilation) - pad;
  }
  Range taps_inside(size_t window) const {
    return steps_inside(position(window, 0), dilation, kernel, input);
  }
  Range windows_inside(size_t tap) const {
    return steps_inside(position(0, tap), stride, output, input);
  }
  /// The windows that have no tap in the padding.
  Range whole_windows() const { return within(windows_inside(kernel - 1), windows_inside(0)); }
  bool is_identity() const { return kernel == 1 && stride == 1 && pad == 0 && input == output; }
};

/// One row of a result: its place along all the axes but the width.
struct ConvRow {
  size_t image;
  size_t z;
  size_t y;
};

/// A Conv or ConvTranspose with channels last. Missing outer spatial axes have extent 1.
struct ConvShape {
  explicit ConvShape(const sdk::Node& node)
      : images(node.input(0).extent(0)),
        channels(node.input(0).shape().back()),
        outputs(node.output().shape().back()),
        groups(node.integer("groups")) {
    const size_t count = node.input(0).rank() - 2;
    const auto strides = node.integers("strides");
    const auto dilations = node.integers("dilations");
    const auto pads = node.integers("pads");
    const std::array axes{&depth, &height, &width};
    for (size_t i = 0; i < count; ++i) {
      ConvAxis& axis = *axes[kMaxSpatialAxes - count + i];
      axis.input = node.input(0).extent(i + 1);
      axis.output = node.output().extent(i + 1);
      axis.kernel = node.input(1).extent(i + 2);
      axis.stride = strides[i];
      axis.dilation = dilations[i];
      axis.pad = pads[i];
    }
  }

  size_t taps() const { return depth.kernel * height.kernel * width.kernel; }
  size_t group_channels() const { return channels / groups; }
  size_t group_outputs() const { return outputs / groups; }
  size_t output_rows() const { return images * depth.output * height.output; }
  size_t output_pixels() const { return output_rows() * width.output; }
  size_t input_pixels() const { return images * depth.input * height.input * width.input; }
  /// Whether what the taps along a row read is one run of memory.
  bool has_adjacent_taps() const { return groups == 1 && width.dilation == 1; }
  bool is_pointwise() const {
    return depth.is_identity() && height.is_identity() && width.is_identity();
  }

  ConvRow row(size_t index) const {
    const size_t plane = index / height.output;
    return {plane / depth.output, plane % depth.output, index % height.output};
  }

  size_t input_row(size_t image, size_t z, size_t y) const {
    return (image * depth.input + z) * height.input + y;
  }

  /// The first pixel of a row of the input.
  size_t input_pixel(size_t image, size_t z, size_t y) const {
    return input_row(image, z, y) * width.input;
  }

  size_t images;
  size_t channels;
  size_t outputs;
  size_t groups;
  ConvAxis depth;
  ConvAxis height;
  ConvAxis width;
};

}  // namespace tenon::cpu

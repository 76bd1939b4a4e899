// GridSample and RoiAlign, which read x at coordinates that come from data.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

/// What one sample reads along one axis. Taps that would read a zero are left out.
struct AxisTaps {
  void add(int64_t offset, double weight) {
    offsets[count] = offset;
    weights[count] = weight;
    ++count;
  }

  std::array<int64_t, 4> offsets;
  std::array<double, 4> weights;
  size_t count = 0;
};

double interpolate(const Call& call, const Reader<double>& x, std::span<const AxisTaps> axes,
                   int64_t offset) {
  if (axes.empty()) {
    return x[offset];
  }
  if (axes.size() > kAxesBetweenChecks && call.is_cancelled()) {
    return 0;
  }
  const AxisTaps& taps = axes.front();
  double sum = 0;
  for (size_t i = 0; i < taps.count; ++i) {
    sum += taps.weights[i] * interpolate(call, x, axes.subspan(1), offset + taps.offsets[i]);
  }
  return sum;
}

class GridSampler {
 public:
  explicit GridSampler(const Node& node)
      : extents_(to_extents(node.input(0).shape().subspan(2))),
        strides_(strides_of(extents_)),
        images_(node.output().extent(0)),
        channels_(node.output().extent(1)),
        points_(product(node.output().shape().subspan(2))),
        is_nearest_(node.text("mode") == "nearest"),
        is_cubic_(node.text("mode") == "cubic"),
        clamps_(node.text("padding") == "border"),
        reflects_(node.text("padding") == "reflection"),
        aligns_corners_(node.flag("align_corners")),
        is_wide_(node.output().dtype() == DType::Float64) {}

  void operator()(const Call& call) const {
    const Reader<double> x = call.input<double>(0);
    const Reader<double> grid = call.input<double>(1);
    const Writer<double> y = call.output<double>();
    const int64_t rank = std::ssize(extents_);
    const int64_t plane = product(extents_);
    call.parallel_for(images_ * points_, 8 * channels_, [&](int64_t point, uint32_t) {
      std::array<AxisTaps, TENON_MAX_RANK> axes;
      for (int64_t axis = 0; axis < rank; ++axis) {
        axes[axis] = taps_along(axis, grid[point * rank + rank - 1 - axis]);
      }
      for (int64_t c = 0; c < channels_; ++c) {
        const int64_t channel = point / points_ * channels_ + c;
        y.set(channel * points_ + point % points_,
              interpolate(call, x, {axes.data(), extents_.size()}, channel * plane));
      }
    });
  }

 private:
  AxisTaps taps_along(size_t axis, double normalized) const {
    const auto extent = static_cast<double>(extents_[axis]);
    const double x =
        aligns_corners_ ? (normalized + 1) / 2 * (extent - 1) : ((normalized + 1) * extent - 1) / 2;
    AxisTaps taps;
    if (is_nearest_) {
      // A coordinate that is halfway but for the grid's own rounding counts as halfway.
      add_tap(taps, axis, floor_index(round_to_even(is_wide_ ? x : static_cast<float>(x))), 1);
      return taps;
    }
    const double fraction = std::isinf(x) ? 0 : x - std::floor(x);
    const int64_t reach = is_cubic_ ? 2 : 1;
    for (int64_t i = 1 - reach; i <= reach; ++i) {
      const double distance = std::abs(static_cast<double>(i) - fraction);
      add_tap(taps, axis, floor_index(x) + i,
              is_cubic_ ? cubic_weight(distance, -0.75) : 1 - distance);
    }
    return taps;
  }

  void add_tap(AxisTaps& taps, size_t axis, int64_t index, double weight) const {
    const int64_t extent = extents_[axis];
    if (extent == 0) {
      return;
    }
    if (clamps_) {
      index = std::clamp<int64_t>(index, 0, extent - 1);
    } else if (reflects_ && aligns_corners_) {
      index = reflect_index(index, extent);
    } else if (reflects_) {
      index = wrap_index(index, 2 * extent);
      index = std::min(index, 2 * extent - 1 - index);
    }
    if (index >= 0 && index < extent) {
      taps.add(index * strides_[axis], weight);
    }
  }

  Extents extents_;
  Extents strides_;
  int64_t images_;
  int64_t channels_;
  int64_t points_;
  bool is_nearest_;
  bool is_cubic_;
  bool clamps_;
  bool reflects_;
  bool aligns_corners_;
  bool is_wide_;
};

/// A box's bins along one axis of x.
struct Bins {
  AxisTaps taps(int64_t bin, int64_t sample) const {
    const double inside_bin = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples);
    const double x = start + (static_cast<double>(bin) + inside_bin) * size;
    AxisTaps result;
    if (extent > 0 && x >= -1 && x <= static_cast<double>(extent)) {
      const double clamped = std::clamp(x, 0.0, static_cast<double>(extent - 1));
      const int64_t low = floor_index(clamped);
      const double fraction = clamped - static_cast<double>(low);
      result.add(low * stride, 1 - fraction);
      result.add(std::min(low + 1, extent - 1) * stride, fraction);
    }
    return result;
  }

  double start;
  double size;
  int64_t samples;
  int64_t extent;
  int64_t stride;
};

/// ONNX's maximum is over the weighted corners of a sample, not over their sum.
double greatest_corner(const Reader<double>& x, const std::array<AxisTaps, 2>& axes,
                       int64_t offset) {
  const auto& [rows, columns] = axes;
  double greatest = 0;
  for (size_t i = 0; i < rows.count; ++i) {
    for (size_t j = 0; j < columns.count; ++j) {
      const double corner =
          rows.weights[i] * columns.weights[j] * x[offset + rows.offsets[i] + columns.offsets[j]];
      greatest = i + j == 0 ? corner : maximum(greatest, corner);
    }
  }
  return greatest;
}

class RoiAligner {
 public:
  explicit RoiAligner(const Node& node)
      : input_(to_extents(node.input(0).shape())),
        output_(to_extents(node.output().shape())),
        samples_(node.integer("samples")),
        scale_(node.real("scale")),
        takes_maximum_(node.text("mode") == "max"),
        half_pixel_(node.flag("half_pixel")) {}

  void operator()(const Call& call) const {
    const Reader<double> x = call.input<double>(0);
    const Reader<double> boxes = call.input<double>(1);
    const Writer<double> y = call.output<double>();
    const int64_t channels = input_[1];
    const int64_t bins = output_[2] * output_[3];
    for (int64_t box = 0; box < output_[0]; ++box) {
      const int64_t image = checked_index(call.input_data<int64_t>(2)[box], input_[0]);
      const Bins rows = divide(boxes[4 * box + 1], boxes[4 * box + 3], 2);
      const Bins columns = divide(boxes[4 * box], boxes[4 * box + 2], 3);
      call.parallel_for(channels, 16 * bins, [&](int64_t c, uint32_t) {
        const int64_t plane = (image * channels + c) * input_[2] * input_[3];
        for (int64_t bin = 0; bin < bins; ++bin) {
          y.set((box * channels + c) * bins + bin, pool(call, x, plane, rows, columns, bin));
        }
      });
    }
  }

 private:
  Bins divide(double from, double to, size_t axis) const {
    // Keeps a wild box from running for hours.
    constexpr int64_t kMostSamples = 4096;
    const double length = half_pixel_ ? (to - from) * scale_ : std::max((to - from) * scale_, 1.0);
    const double size = length / static_cast<double>(output_[axis]);
    const int64_t samples = samples_ > 0 ? samples_ : -floor_index(-size);
    if (samples_ <= 0 && samples > kMostSamples) {
      throw Error(TENON_INVALID, "a box from " + std::to_string(from) + " to " +
                                     std::to_string(to) + " is too large to sample");
    }
    return {from * scale_ - (half_pixel_ ? 0.5 : 0), size, std::max<int64_t>(samples, 0),
            input_[axis], axis == 2 ? input_[3] : 1};
  }

  double pool(const Call& call, const Reader<double>& x, int64_t plane, const Bins& rows,
              const Bins& columns, int64_t bin) const {
    const double count = static_cast<double>(rows.samples) * static_cast<double>(columns.samples);
    double result = 0;
    for (int64_t i = 0; i < rows.samples && !call.is_cancelled(); ++i) {
      for (int64_t j = 0; j < columns.samples && !call.is_cancelled(); ++j) {
        const std::array axes{rows.taps(bin / output_[3], i), columns.taps(bin % output_[3], j)};
        if (takes_maximum_) {
          const double corner = greatest_corner(x, axes, plane);
          result = i + j == 0 ? corner : maximum(result, corner);
        } else {
          result += interpolate(call, x, axes, plane) / count;
        }
      }
    }
    return result;
  }

  Extents input_;
  Extents output_;
  int64_t samples_;
  double scale_;
  bool takes_maximum_;
  bool half_pixel_;
};

}  // namespace

Kernel grid_sample_kernel(StepBuilder& /*steps*/, const Node& node) {
  return GridSampler(node);
}

Kernel roi_align_kernel(StepBuilder& /*steps*/, const Node& node) {
  return RoiAligner(node);
}

}  // namespace tenon::reference

// Resize. What each output coordinate reads is worked out for every axis when it is compiled.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

/// Maps the output coordinates of one axis to the input's.
class AxisMap {
 public:
  AxisMap(const Node& node, size_t axis)
      : mode_(node.text("coordinates")),
        input_(static_cast<double>(node.input(0).extent(axis))),
        output_(static_cast<double>(node.output().extent(axis))) {
    const double scale = node.reals("scales")[axis];
    scaled_ = scale > 0 && std::isfinite(scale) ? scale * input_ : output_;
    if (mode_ == "tf_crop_and_resize") {
      start_ = node.reals("region")[axis];
      end_ = node.reals("region")[node.input(0).rank() + axis];
    }
  }

  bool is_identity() const {
    return input_ == output_ && scaled_ == input_ && start_ == 0 && end_ == 1;
  }

  /// How many times wider the filter is with antialiasing. The bounds are beyond any scale that
  /// gives this output.
  double stretch() const {
    return std::clamp(input_ / std::max(scaled_, output_ - 1), 1.0, 4 * input_);
  }

  /// Nothing where the result is `extrapolation`.
  std::optional<double> source(int64_t coordinate) const {
    const auto y = static_cast<double>(coordinate);
    if (input_ == 0) {
      return std::nullopt;
    }
    if (is_identity()) {
      return y;
    }
    return mode_ == "tf_crop_and_resize" ? cropped_source(y) : scaled_source(y);
  }

 private:
  std::optional<double> cropped_source(double y) const {
    const double span = (end_ - start_) * (input_ - 1);
    const double x = start_ * (input_ - 1) + (output_ > 1 ? y * span / (output_ - 1) : span / 2);
    return x >= 0 && x <= input_ - 1 ? std::optional(x) : std::nullopt;
  }

  // Dividing last keeps a coordinate exact where it is a whole or a half, so that it rounds right.
  double scaled_source(double y) const {
    if (mode_ == "asymmetric") {
      return y * input_ / scaled_;
    }
    if (mode_ == "align_corners") {
      return scaled_ > 1 ? y * (input_ - 1) / (scaled_ - 1) : 0;
    }
    const double center = (y + 0.5) * input_ / scaled_;
    if (mode_ == "tf_half_pixel_for_nn") {
      return center;
    }
    if (mode_ == "half_pixel_symmetric") {
      return input_ / 2 + (y + 0.5 - output_ / 2) * input_ / scaled_ - 0.5;
    }
    return mode_ == "pytorch_half_pixel" && output_ == 1 ? 0 : center - 0.5;
  }

  std::string_view mode_;
  double input_;
  double output_;
  double scaled_;  ///< The input's extent times the scale, before rounding.
  double start_ = 0;
  double end_ = 1;
};

int64_t nearest_index(double x, std::string_view rounding) {
  if (rounding == "half_down") {
    return -floor_index(0.5 - x);
  }
  if (rounding == "half_up") {
    return floor_index(x + 0.5);
  }
  return rounding == "floor" ? floor_index(x) : -floor_index(-x);
}

/// What to store for a result: integers round to nearest even, and storing saturates them.
double finish(double value, DType dtype) {
  return is_float(dtype) ? value : round_to_even(value);
}

Kernel resize_nearest(const Node& node) {
  const Value x = node.input(0);
  const std::string_view rounding = node.text("rounding");
  std::vector<Extents> sources(x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const AxisMap map(node, axis);
    for (int64_t i = 0; i < node.output().extent(axis); ++i) {
      const std::optional<double> source = map.source(i);
      sources[axis].push_back(
          source ? std::clamp<int64_t>(nearest_index(*source, rounding), 0, x.extent(axis) - 1)
                 : kNoSource);
    }
  }
  uint64_t stored = 0;
  Writer<double>(&stored, x.dtype()).set(0, finish(node.real("extrapolation"), x.dtype()));
  const uint64_t fill = Reader<uint64_t>(&stored, bits_of(x.dtype()))[0];
  return [=, strides = strides_of(x.shape())](const Call& call) {
    remap(call, sources, strides, fill);
  };
}

struct Tap {
  int64_t offset;
  double weight;
};

/// The taps of one output coordinate. With none, the result is `extrapolation`.
using Taps = std::vector<Tap>;

Taps taps_around(const Node& node, double x, double stretch, int64_t extent, int64_t stride) {
  const bool is_cubic = node.text("mode") == "cubic";
  const bool excludes_outside = node.flag("exclude_outside");
  const double cubic_a = node.real("cubic_a");
  const double reach = (is_cubic ? 2 : 1) * stretch;
  Taps taps;
  double total = 0;
  for (int64_t i = floor_index(x - reach) + 1; i <= floor_index(x + reach); ++i) {
    const double distance = std::abs(static_cast<double>(i) - x) / stretch;
    const double weight = is_cubic ? cubic_weight(distance, cubic_a) : std::max(1 - distance, 0.0);
    const int64_t inside = std::clamp<int64_t>(i, 0, extent - 1);
    if (weight != 0 && (inside == i || !excludes_outside)) {
      taps.push_back({inside * stride, weight});
      total += weight;
    }
  }
  for (Tap& tap : taps) {
    tap.weight /= total;
  }
  if (taps.empty()) {
    taps.push_back({std::clamp<int64_t>(floor_index(x), 0, extent - 1) * stride, 1});
  }
  return taps;
}

std::vector<Taps> taps_of_axis(const Node& node, size_t axis) {
  const Value x = node.input(0);
  const AxisMap map(node, axis);
  const int64_t stride = strides_of(x.shape())[axis];
  std::vector<Taps> table(node.output().extent(axis));
  for (int64_t i = 0; i < std::ssize(table); ++i) {
    if (const std::optional<double> source = map.source(i)) {
      const double stretch = node.flag("antialias") ? map.stretch() : 1;
      table[i] = taps_around(node, *source, stretch, x.extent(axis), stride);
    }
  }
  return table;
}

double interpolate(const Call& call, const Reader<double>& x, std::span<const Taps* const> axes,
                   int64_t offset) {
  if (axes.empty()) {
    return x[offset];
  }
  if (axes.size() > kAxesBetweenChecks && call.is_cancelled()) {
    return 0;
  }
  double sum = 0;
  for (const Tap& tap : *axes.front()) {
    sum += tap.weight * interpolate(call, x, axes.subspan(1), offset + tap.offset);
  }
  return sum;
}

Kernel resize_by_filter(const Node& node) {
  std::vector<std::vector<Taps>> tables;
  tables.reserve(node.output().rank());
  int64_t most_taps = 1;
  for (size_t axis = 0; axis < node.output().rank(); ++axis) {
    tables.push_back(taps_of_axis(node, axis));
    const int64_t taps = std::ssize(*std::ranges::max_element(tables.back(), {}, &Taps::size));
    most_taps = std::min<int64_t>(most_taps * std::max<int64_t>(taps, 1), 1 << 16);
  }
  const double extrapolation = node.real("extrapolation");
  return [=, count = node.output().count(), dtype = node.output().dtype()](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    const Writer<double> y = call.output<double>();
    call.parallel_for(count, 16 + most_taps, [&](int64_t index, uint32_t) {
      std::array<const Taps*, TENON_MAX_RANK> axes{};
      bool inside = true;
      int64_t rest = index;
      for (size_t axis = tables.size(); axis-- > 0;) {
        axes[axis] = &tables[axis][rest % std::ssize(tables[axis])];
        rest /= std::ssize(tables[axis]);
        inside = inside && !axes[axis]->empty();
      }
      const double value =
          inside ? interpolate(call, x, {axes.data(), tables.size()}, 0) : extrapolation;
      y.set(index, finish(value, dtype));
    });
  };
}

}  // namespace

Kernel resize_kernel(StepBuilder& /*steps*/, const Node& node) {
  return node.text("mode") == "nearest" ? resize_nearest(node) : resize_by_filter(node);
}

}  // namespace tenon::reference

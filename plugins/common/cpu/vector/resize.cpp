// Resize, as one pass for each axis that changes.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>

#include "axes.hpp"
#include "families.hpp"
#include "gather_runs.hpp"

namespace tenon::cpu::vector {
namespace {

/// Position y of the result lies at (y + shift) * span / steps + origin in the input. Dividing late
/// keeps wholes and halves exact, which the nearest mode's rounding depends on.
struct Mapping {
  double shift = 0;
  double span = 0;
  double steps = 1;
  double origin = 0;

  double at(size_t y) const { return (static_cast<double>(y) + shift) * span / steps + origin; }
};

/// None for an axis that stays as it is.
std::optional<Mapping> map_axis(const sdk::Node& node, size_t axis) {
  const std::string_view coordinates = node.text("coordinates");
  const auto from = static_cast<double>(node.input(0).extent(axis));
  const auto to = static_cast<double>(node.output().extent(axis));
  const double scale = node.reals("scales")[axis];
  const double unrounded = scale > 0 && std::isfinite(scale) ? scale * from : to;
  const bool crops = coordinates == "tf_crop_and_resize";
  const double start = crops ? node.reals("region")[axis] : 0;
  const double end = crops ? node.reals("region")[node.output().rank() + axis] : 1;
  if (from == to && unrounded == to && start == 0 && end == 1) {
    return std::nullopt;
  }
  if (crops) {
    return Mapping{to > 1 ? 0 : 0.5, (end - start) * (from - 1), std::max(to - 1, 1.0),
                   start * (from - 1)};
  }
  if (coordinates == "align_corners") {
    return unrounded > 1 ? Mapping{0, from - 1, unrounded - 1, 0} : Mapping{};
  }
  if (coordinates == "asymmetric" || coordinates == "tf_half_pixel_for_nn") {
    return Mapping{coordinates == "asymmetric" ? 0 : 0.5, from, unrounded, 0};
  }
  if (coordinates == "half_pixel_symmetric") {
    return Mapping{0.5 - to / 2, from, unrounded, from / 2 - 0.5};
  }
  const bool is_one_pixel = coordinates == "pytorch_half_pixel" && to == 1;
  return is_one_pixel ? Mapping{} : Mapping{0.5, from, unrounded, -0.5};
}

/// Also for NaN and for positions that no integer holds.
size_t clamp_position(double position, size_t extent) {
  return position > 0 ? static_cast<size_t>(std::min(position, static_cast<double>(extent - 1)))
                      : 0;
}

double round_position(double x, std::string_view rounding) {
  if (rounding == "floor") {
    return std::floor(x);
  }
  if (rounding == "ceil") {
    return std::ceil(x);
  }
  return rounding == "half_up" ? std::floor(x + 0.5) : std::ceil(x - 0.5);
}

/// The weights of linear or cubic interpolation.
class Filter {
 public:
  explicit Filter(const sdk::Node& node)
      : taps_(node.text("mode") == "cubic" ? 4 : 2),
        a_(node.real("cubic_a")),
        excludes_outside_(node.flag("exclude_outside")) {}

  size_t taps() const { return taps_; }

  /// Writes the taps for position x of `shape`'s axis.
  void sample(double x, const AroundAxis& shape, size_t* offsets, float* weights) const {
    const double first = std::floor(x) - (taps_ == 4 ? 1 : 0);
    std::array<double, 4> exact{};
    double total = 0;
    for (size_t t = 0; t < taps_; ++t) {
      const double position = first + static_cast<double>(t);
      const size_t inside = clamp_position(position, shape.length);
      const bool counts = !excludes_outside_ || static_cast<double>(inside) == position;
      offsets[t] = inside * shape.inner;
      exact[t] = counts ? weight_at(std::abs(position - x)) : 0;
      total += exact[t];
    }
    if (total == 0) {
      exact = {};
      exact[taps_ / 2 - 1] = 1;
      total = 1;
    }
    // An infinity must not leak in through a tap of weight 0, so that tap shares another's work.
    const auto heaviest = static_cast<size_t>(std::ranges::max_element(exact) - exact.begin());
    for (size_t t = 0; t < taps_; ++t) {
      if (exact[t] == 0 && heaviest < taps_) {
        exact[heaviest] /= 2;
        exact[t] = exact[heaviest];
        offsets[t] = offsets[heaviest];
      }
    }
    for (size_t t = 0; t < taps_; ++t) {
      weights[t] = static_cast<float>(exact[t] / total);
    }
  }

 private:
  double weight_at(double d) const {
    if (taps_ == 2) {
      return 1 - d;
    }
    return d <= 1 ? (d - 1) * ((a_ + 2) * d * d - d - 1) : a_ * (d - 1) * (d - 2) * (d - 2);
  }

  size_t taps_;
  double a_;
  bool excludes_outside_;
};

/// Resamples one axis.
class Pass {
 public:
  Pass(const sdk::Host& host, const Kernels& kernels, const sdk::Node& node, AroundAxis from,
       size_t length, const Mapping& mapping, const BlendTypes& types)
      : kernels_(&kernels), types_(types), from_(from), length_(length) {
    if (node.text("mode") == "nearest") {
      const size_t run = from.inner * size_of(node.output().dtype());
      const std::string_view rounding = node.text("rounding");
      offsets_.resize(length);
      for (size_t i = 0; i < length; ++i) {
        offsets_[i] = clamp_position(round_position(mapping.at(i), rounding), from.length) * run;
      }
      gather_.emplace(host, from.outer, from.length * run, length, run);
      return;
    }
    const Filter filter(node);
    taps_ = filter.taps();
    offsets_.resize(length * taps_);
    weights_.resize(length * taps_);
    for (size_t i = 0; i < length; ++i) {
      filter.sample(mapping.at(i), from, &offsets_[i * taps_], &weights_[i * taps_]);
    }
    const size_t units = from.outer * length;
    work_ = Work(host, units,
                 static_cast<double>(units) * (1 + 0.15 * static_cast<double>(from.inner)));
  }

  void run(const sdk::Host& host, const void* x, void* y) const {
    if (gather_) {
      gather_->run(host, static_cast<const std::byte*>(x), offsets_.data(),
                   static_cast<std::byte*>(y));
      return;
    }
    const size_t x_run = from_.inner * (types_.reads_levels ? 1 : sizeof(float));
    const size_t y_run = from_.inner * (types_.writes_levels ? 1 : sizeof(float));
    work_.run(host, [&](size_t begin, size_t end, uint32_t /*worker*/) {
      for_each_rectangle(begin, end, length_, [&](const Rectangle& part) {
        for (size_t slab = part.row; slab < part.row + part.rows; ++slab) {
          blend({static_cast<const std::byte*>(x) + slab * from_.length * x_run,
                 static_cast<std::byte*>(y) + (slab * length_ + part.column) * y_run,
                 &offsets_[part.column * taps_], &weights_[part.column * taps_], taps_,
                 part.columns, from_.inner});
        }
      });
    });
  }

 private:
  void blend(const BlendPass& pass) const {
    if (types_.reads_levels || types_.writes_levels) {
      kernels_->blend_levels(pass, types_);
    } else {
      kernels_->blend(pass);
    }
  }

  const Kernels* kernels_;
  BlendTypes types_;
  AroundAxis from_;
  size_t length_;
  size_t taps_ = 1;
  std::vector<size_t> offsets_;
  std::vector<float> weights_;
  std::optional<ParallelGather> gather_;
  Work work_;
};

/// A position along one axis of the result that a crop puts outside the input.
struct Outside {
  AroundAxis shape;
  size_t position;

  void fill(float* y, float value) const {
    for (size_t slab = 0; slab < shape.outer; ++slab) {
      std::fill_n(y + (slab * shape.length + position) * shape.inner, shape.inner, value);
    }
  }
};

struct Change {
  int64_t axis;
  Mapping mapping;
};

/// Passes over inner axes are the slowest, so they come where the tensor is smallest: after the
/// other axes have shrunk, and before they grow.
std::vector<Change> order_changes(const sdk::Node& node) {
  std::vector<Change> changes;
  ptrdiff_t shrinking = 0;
  for (size_t axis = 0; axis < node.output().rank(); ++axis) {
    if (const std::optional<Mapping> mapping = map_axis(node, axis)) {
      changes.insert(changes.begin() + shrinking, {static_cast<int64_t>(axis), *mapping});
      shrinking += node.output().extent(axis) < node.input(0).extent(axis) ? 1 : 0;
    }
  }
  return changes;
}

std::vector<Outside> find_outside(const sdk::Node& node, std::span<const Change> changes) {
  std::vector<Outside> outside;
  if (node.text("coordinates") == "tf_crop_and_resize") {
    for (const auto& [axis, mapping] : changes) {
      const AroundAxis shape = around_axis(node.output().shape(), axis);
      const auto last = static_cast<double>(node.input(0).extent(axis) - 1);
      for (size_t i = 0; i < shape.length; ++i) {
        const bool is_inside = mapping.at(i) >= 0 && mapping.at(i) <= last;
        if (!is_inside) {
          outside.push_back({shape, i});
        }
      }
    }
  }
  return outside;
}

}  // namespace

bool resize_only_copies(const sdk::Node& resize) {
  return resize.text("mode") == "nearest" && resize.text("coordinates") != "tf_crop_and_resize";
}

sdk::Answer supports_resize(const sdk::Node& node) {
  if (node.input(0).count() == 0 && node.output().count() != 0) {
    return sdk::decline("an empty tensor has no elements to resample");
  }
  const bool is_nearest = node.text("mode") == "nearest";
  if (!is_nearest && node.flag("antialias")) {
    return sdk::decline("there is no Resize kernel with antialiasing");
  }
  if (node.is_quantized()) {
    const bool blends = !is_nearest && node.text("coordinates") != "tf_crop_and_resize" &&
                        !order_changes(node).empty();
    return blends ? sdk::accept() : sdk::decline("the int8 Resize only interpolates, uncropped");
  }
  return resize_only_copies(node) ? sdk::accept() : supports_float32(node);
}

void lower_resize(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const bool has_levels = node.is_quantized();
  const DType dtype = has_levels ? DType::Int8 : node.output().dtype();
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot y = steps.write(node.output());
  const std::vector<Change> changes = order_changes(node);
  std::vector<int64_t> shape(node.input(0).shape().begin(), node.input(0).shape().end());
  std::vector<std::pair<Pass, sdk::Slot>> passes;
  for (const Change& change : changes) {
    const AroundAxis from = around_axis(shape, change.axis);
    shape[change.axis] = node.output().extent(change.axis);
    const size_t bytes =
        static_cast<size_t>(sdk::product(shape)) * (has_levels ? sizeof(float) : size_of(dtype));
    const bool is_last = &change == &changes.back();
    const BlendTypes types =
        has_levels ? BlendTypes{passes.empty(), is_last, requantization_of(node)} : BlendTypes{};
    passes.emplace_back(
        Pass(steps.host(), kernels, node, from, shape[change.axis], change.mapping, types),
        is_last ? y : steps.scratch(bytes));
  }
  const std::string_view mode = node.text("mode");
  const bool blends = mode != "nearest" && !passes.empty();
  steps.add(kernel_name("resize_" + std::string(mode), dtype,
                        blends ? kernels.instruction_set : kBaseline),
            dtype, node,
            [x, y, passes = std::move(passes), outside = find_outside(node, changes),
             extrapolation = node.real("extrapolation"),
             bytes = node.output().bytes()](const sdk::Frame& frame) {
              const void* operand = frame.data<const void>(x);
              if (passes.empty()) {
                std::memcpy(frame.data<void>(y), operand, bytes);
              }
              for (const auto& [pass, result] : passes) {
                pass.run(frame.host(), operand, frame.data<void>(result));
                operand = frame.data<const void>(result);
              }
              for (const Outside& place : outside) {
                place.fill(frame.data<float>(y), extrapolation);
              }
            });
}

}  // namespace tenon::cpu::vector

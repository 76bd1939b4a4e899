#include "resize_taps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace tenon::gpu {
namespace {

struct Tap {
  double position;
  double weight;
};

using Taps = std::vector<Tap>;

class ResizedAxis {
 public:
  ResizedAxis(const sdk::Node& node, size_t axis)
      : coordinates_(node.text("coordinates")),
        mode_(node.text("mode")),
        rounding_(node.text("rounding")),
        from_(static_cast<double>(node.input(0).extent(axis))),
        to_(static_cast<double>(node.output().extent(axis))),
        cubic_a_(node.real("cubic_a")),
        excludes_outside_(node.flag("exclude_outside")) {
    const double scale = node.reals("scales")[axis];
    unrounded_ = scale > 0 && std::isfinite(scale) ? scale * from_ : to_;
    if (crops()) {
      start_ = node.reals("region")[axis];
      end_ = node.reals("region")[node.output().rank() + axis];
    }
    if (node.flag("antialias") && from_ > 0) {
      stretch_ = std::clamp(from_ / unrounded_, 1.0, 4 * from_);
    }
  }

  bool changes() const { return from_ != to_ || unrounded_ != to_ || start_ != 0 || end_ != 1; }

  /// Everything that the taps depend on.
  std::string description() const {
    std::string text = "resize taps";
    for (const std::string_view word : {coordinates_, mode_, rounding_}) {
      text.append(" ").append(word);
    }
    for (const double number : {from_, to_, unrounded_, start_, end_, stretch_, cubic_a_}) {
      text.append(" ").append(std::to_string(std::bit_cast<uint64_t>(number)));
    }
    return text + (excludes_outside_ ? " inside" : "");
  }

  Taps taps(int64_t position) const {
    const double x = source(static_cast<double>(position));
    const bool is_inside = x >= 0 && x <= from_ - 1;
    if (from_ == 0 || (crops() && !is_inside)) {
      return {};
    }
    return mode_ == "nearest" ? Taps{{inside(round(x)), 1}} : blend(x);
  }

 private:
  bool crops() const { return coordinates_ == "tf_crop_and_resize"; }

  /// Dividing late keeps wholes and halves exact.
  double source(double y) const {
    if (crops()) {
      const double span = (end_ - start_) * (from_ - 1);
      return start_ * (from_ - 1) + (to_ > 1 ? y * span / (to_ - 1) : span / 2);
    }
    if (coordinates_ == "align_corners") {
      return unrounded_ > 1 ? y * (from_ - 1) / (unrounded_ - 1) : 0;
    }
    if (coordinates_ == "asymmetric" || coordinates_ == "tf_half_pixel_for_nn") {
      return (coordinates_ == "asymmetric" ? y : y + 0.5) * from_ / unrounded_;
    }
    if (coordinates_ == "half_pixel_symmetric") {
      return from_ / 2 + (y + 0.5 - to_ / 2) * from_ / unrounded_ - 0.5;
    }
    const bool is_one_pixel = coordinates_ == "pytorch_half_pixel" && to_ == 1;
    return is_one_pixel ? 0 : (y + 0.5) * from_ / unrounded_ - 0.5;
  }

  double inside(double position) const { return position > 0 ? std::min(position, from_ - 1) : 0; }

  double round(double x) const {
    if (rounding_ == "floor" || rounding_ == "half_up") {
      return std::floor(rounding_ == "floor" ? x : x + 0.5);
    }
    return std::ceil(rounding_ == "ceil" ? x : x - 0.5);
  }

  double weight_at(double d) const {
    if (mode_ == "linear") {
      return std::max(1 - d, 0.0);
    }
    if (d < 1) {
      return (d - 1) * ((cubic_a_ + 2) * d * d - d - 1);
    }
    return d < 2 ? cubic_a_ * (d - 1) * (d - 2) * (d - 2) : 0;
  }

  /// Taps of weight 0 are left out, so that no infinity leaks in through one.
  Taps blend(double x) const {
    const double reach = (mode_ == "cubic" ? 2 : 1) * stretch_;
    const double first = std::floor(x - reach) + 1;
    Taps taps;
    double total = 0;
    for (int64_t i = 0; static_cast<double>(i) < 2 * reach; ++i) {
      const double position = first + static_cast<double>(i);
      const double weight = weight_at(std::abs(position - x) / stretch_);
      if (weight != 0 && (!excludes_outside_ || inside(position) == position)) {
        taps.push_back({inside(position), weight});
        total += weight;
      }
    }
    for (Tap& tap : taps) {
      tap.weight /= total;
    }
    return taps.empty() ? Taps{{inside(std::floor(x)), 1}} : taps;
  }

  std::string_view coordinates_;
  std::string_view mode_;
  std::string_view rounding_;
  double from_;
  double to_;
  double cubic_a_;
  bool excludes_outside_;
  double unrounded_;  ///< The input's extent times the scale.
  double start_ = 0;
  double end_ = 1;
  double stretch_ = 1;  ///< How many times wider antialiasing makes the filter.
};

TapTable upload(Builder& builder, const std::string& description, std::span<const Taps> entries) {
  size_t length = 1;
  for (const Taps& taps : entries) {
    length = std::max(length, 1 + taps.size());
  }
  std::vector<int32_t> words;
  for (const Taps& taps : entries) {
    const size_t end = words.size() + 2 * length;
    words.insert(words.end(), {static_cast<int32_t>(taps.size()), 0});
    for (const Tap& tap : taps) {
      words.push_back(static_cast<int32_t>(tap.position));
      words.push_back(std::bit_cast<int32_t>(static_cast<float>(tap.weight)));
    }
    words.resize(end);
  }
  const auto fill = [&](void* bytes) {
    std::memcpy(bytes, words.data(), words.size() * sizeof(int32_t));
  };
  return {builder.pack({}, description, DType::Int32, std::ssize(words), fill),
          static_cast<int64_t>(length)};
}

}  // namespace

bool resizes_axis(const sdk::Node& resize, size_t axis) {
  return ResizedAxis(resize, axis).changes();
}

TapTable upload_taps(Builder& builder, const sdk::Node& resize, size_t axis) {
  const ResizedAxis resized(resize, axis);
  std::vector<Taps> entries(resize.output().extent(axis));
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    entries[i] = resized.taps(i);
  }
  return upload(builder, resized.description(), entries);
}

TapTable upload_single_tap(Builder& builder) {
  const Taps taps{{0, 1}};
  return upload(builder, "resize taps of one element", {&taps, 1});
}

}  // namespace tenon::gpu

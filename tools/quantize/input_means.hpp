#pragma once

#include <span>
#include <vector>

#include <tenon/tenon.hpp>

#include "tools/quantize/units.hpp"

namespace tenon::quantize {

/// The mean of what each weight of a Conv or MatMul is multiplied by, padding included. Rounding
/// the weights shifts a result's mean by their errors times these, which its bias can undo.
class InputMeans {
 public:
  /// `weights` are the extents of the layer's.
  void add(const Node& layer, const core::Extents& weights, const TensorView& input);

  /// `tap` is the position in a Conv's kernel, in row-major order, and 0 for a MatMul.
  double at(size_t channel, size_t tap) const;

 private:
  void add_channels(const TensorView& input, size_t axis);
  void add_taps(const Node& conv, std::span<const int64_t> kernel, std::span<const int64_t> space);

  std::vector<double> channel_sums_;
  double count_ = 0;  ///< Of each channel's elements.

  /// For each tap, in how many windows it fell inside the input.
  std::vector<double> tap_hits_;
  double windows_ = 0;
};

}  // namespace tenon::quantize

#pragma once

#include <limits>

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "weights.hpp"

namespace tenon::cpu {

inline constexpr size_t kAllRows = std::numeric_limits<size_t>::max();

/// Packs filters of [channels, 1, taps...] for the depthwise kernels.
Weights pack_depthwise(sdk::StepBuilder& steps, const sdk::Value& filters, size_t lanes);

/// Convolution with one input channel for each output.
class DepthwiseConv {
 public:
  /// What one run works on.
  struct Data {
    /// Row r of the input, counted through all images, is row r % ring_rows of `x`. Its pixels have
    /// as many channels as the result's.
    const float* x;
    size_t ring_rows;
    const float* weights;
    Output output;
  };

  DepthwiseConv(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

  const char* kernel() const;
  const ConvShape& shape() const { return shape_; }
  const float* weights(const sdk::Frame& frame) const { return weights_.get(frame); }
  size_t scratch_floats() const { return shape_.taps() * sizeof(DepthwiseTap) / sizeof(float); }

  /// Computes some windows of one of the result's rows.
  void compute(const Data& data, size_t row_index, Range windows, float* scratch) const;

 private:
  const float* input_row(const Data& data, const ConvRow& row, size_t tap_z, size_t tap_y) const;
  void slide(const Data& data, const ConvRow& row, size_t first_pixel, Range windows) const;
  void sum_taps(const Data& data, const ConvRow& row, size_t first_pixel, Range windows,
                DepthwiseTap* taps) const;

  ConvShape shape_;
  const Microkernels* microkernels_;
  const SlidingKernel* sliding_;  ///< Null if none fits the window.
  Range whole_windows_;
  Range centred_windows_;  ///< Those whose middle is inside the input.
  Weights weights_;
};

}  // namespace tenon::cpu

#pragma once

#include <limits>

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "weights.hpp"

namespace tenon::cpu {

inline constexpr size_t kAllRows = std::numeric_limits<size_t>::max();

/// Convolution with one input channel for each output, or with small groups; see mixes_in_vectors.
template <typename T>
class DepthwiseConv {
 public:
  /// What one run works on.
  struct Data {
    /// Row r of the input, counted through all images, is row r % ring_rows of `x`. Its pixels have
    /// as many channels as the result's.
    const T* x;
    size_t ring_rows;
    const T* weights;
    Output<T> output;
  };

  DepthwiseConv(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

  /// Packs filters of [channels, group, taps...] for the depthwise kernels.
  static Weights<T> pack(sdk::StepBuilder& steps, const sdk::Value& filters, size_t lanes);

  const char* kernel() const;
  const ConvShape& shape() const { return shape_; }
  const T* weights(const sdk::Frame& frame) const { return weights_.get(frame); }
  size_t scratch_size() const { return shape_.taps() * sizeof(DepthwiseTap<T>) / sizeof(T); }

  /// Computes some windows of one of the result's rows.
  void compute(const Data& data, size_t row_index, Range windows, T* scratch) const;

 private:
  const T* input_row(const Data& data, const ConvRow& row, size_t tap_z, size_t tap_y) const;
  void slide(const Data& data, const ConvRow& row, size_t first_pixel, Range windows) const;
  void sum_taps(const Data& data, const ConvRow& row, size_t first_pixel, Range windows,
                DepthwiseTap<T>* taps) const;

  ConvShape shape_;
  const Microkernels<T>* microkernels_;
  const SlidingKernel<T>* sliding_;  ///< Null if none fits the window.
  Range whole_windows_;
  Range centred_windows_;  ///< Those whose middle is inside the input.
  Weights<T> weights_;
};

}  // namespace tenon::cpu

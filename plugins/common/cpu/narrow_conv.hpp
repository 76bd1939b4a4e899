#pragma once

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "panels.hpp"

namespace tenon::cpu {

/// Convolution whose groups have too few outputs to pay for copying windows. The GEMM kernel reads
/// each window where it is, as segments, and leaves out the taps in the padding. One call covers a
/// line of pixels that have the same taps inside the input: part of a row, or at the edges a
/// column.
class NarrowConv {
 public:
  NarrowConv(const ConvShape& shape, const Panels& panels, const float* x, const float* weights,
             const Output& output)
      : shape_(shape), panels_(panels), x_(x), weights_(weights), output_(output) {}

  static size_t scratch_floats(const ConvShape& shape) {
    return shape.taps() * sizeof(GemmSegment) / sizeof(float);
  }

  /// Computes some windows of some of the result's rows.
  void compute(Range rows, Range windows, float* scratch) const;

 private:
  void compute_patch(Range rows, Range windows, GemmSegment* segments) const;
  const float* describe_window(const ConvRow& row, size_t window, GemmSegment* segments,
                               GemmCall& call) const;
  void compute_line(const float* x, size_t pixel, GemmCall& call) const;

  const ConvShape& shape_;
  const Panels& panels_;
  const float* x_;
  const float* weights_;
  const Output& output_;
};

}  // namespace tenon::cpu

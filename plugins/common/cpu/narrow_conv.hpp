#pragma once

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "panels.hpp"

namespace tenon::cpu {

/// Convolution whose groups have too few outputs to pay for copying windows. The GEMM kernel reads
/// each window where it is, as segments, and leaves out the taps in the padding. One call covers a
/// line of pixels that have the same taps inside the input: part of a row, or at the edges a
/// column.
template <typename T>
class NarrowConv {
 public:
  NarrowConv(const ConvShape& shape, const Panels<T>& panels, const T* x, const T* weights,
             const Output<T>& output)
      : shape_(shape), panels_(panels), x_(x), weights_(weights), output_(output) {}

  static size_t scratch_size(const ConvShape& shape) {
    return shape.taps() * sizeof(GemmSegment) / sizeof(T);
  }

  /// Computes some windows of some of the result's rows.
  void compute(Range rows, Range windows, T* scratch) const;

 private:
  void compute_patch(Range rows, Range windows, GemmSegment* segments) const;
  const T* describe_window(const ConvRow& row, size_t window, GemmSegment* segments,
                           GemmCall<T>& call) const;
  void compute_line(const T* x, size_t pixel, GemmCall<T>& call) const;

  const ConvShape& shape_;
  const Panels<T>& panels_;
  const T* x_;
  const T* weights_;
  const Output<T>& output_;
};

}  // namespace tenon::cpu

#pragma once

#include <cstddef>

#include "axes.hpp"
#include "kernels.hpp"

namespace tenon::cpu::vector {

/// Runs an AxisKernel over a whole tensor, shared between threads by slabs and by columns.
class AlongAxis {
 public:
  struct Result {
    size_t length;  ///< Its extent along the axis.
    size_t element_size;
  };

  AlongAxis(const sdk::Host& host, const AxisKernels& kernels, AroundAxis shape,
            size_t element_size, Result result, double nanoseconds_per_element)
      : kernel_(shape.inner == 1 ? kernels.contiguous : kernels.strided),
        shape_(shape),
        element_size_(element_size),
        result_(result),
        strips_(divide_up(shape.inner, kStrip)),
        work_(host, shape.outer * strips_,
              nanoseconds_per_element * static_cast<double>(shape.count()) +
                  kNanosecondsPerSlab * static_cast<double>(shape.outer)) {}

  void run(const sdk::Host& host, const void* x, void* y) const {
    work_.run(host, [&](size_t begin, size_t end, uint32_t /*worker*/) {
      while (begin < end) {
        begin += run_some(static_cast<const std::byte*>(x), static_cast<std::byte*>(y), begin, end);
      }
    });
  }

 private:
  static constexpr size_t kStrip = 64;  ///< Columns in a unit of work.
  static constexpr double kNanosecondsPerSlab = 4;

  /// Does either whole slabs or part of one, and returns how many units that was.
  size_t run_some(const std::byte* x, std::byte* y, size_t begin, size_t end) const {
    const size_t slab = begin / strips_;
    const size_t strip = begin % strips_;
    const size_t strips = std::min(strips_ - strip, end - begin);
    const size_t slabs = strips == strips_ ? (end - begin) / strips_ : 1;
    const size_t column = strip * kStrip;
    kernel_({x + (slab * shape_.length * shape_.inner + column) * element_size_,
             y + (slab * result_.length * shape_.inner + column) * result_.element_size, slabs,
             shape_.length, shape_.inner, std::min(strips * kStrip, shape_.inner - column)});
    return slabs * strips;
  }

  AxisKernel kernel_;
  AroundAxis shape_;
  size_t element_size_;
  Result result_;
  size_t strips_;
  Work work_;
};

}  // namespace tenon::cpu::vector

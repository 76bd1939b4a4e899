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
      for_each_rectangle(begin, end, strips_, [&](const Rectangle& part) {
        const size_t column = part.column * kStrip;
        const size_t x_offset = part.row * shape_.length * shape_.inner + column;
        const size_t y_offset = part.row * result_.length * shape_.inner + column;
        kernel_({static_cast<const std::byte*>(x) + x_offset * element_size_,
                 static_cast<std::byte*>(y) + y_offset * result_.element_size, part.rows,
                 shape_.length, shape_.inner,
                 std::min(part.columns * kStrip, shape_.inner - column)});
      });
    });
  }

 private:
  static constexpr size_t kStrip = 64;  ///< Columns in a unit of work.
  static constexpr double kNanosecondsPerSlab = 4;

  AxisKernel kernel_;
  AroundAxis shape_;
  size_t element_size_;
  Result result_;
  size_t strips_;
  Work work_;
};

}  // namespace tenon::cpu::vector

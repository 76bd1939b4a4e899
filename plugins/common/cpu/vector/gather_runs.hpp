// Copies runs of bytes from a list of places.
#pragma once

#include <cstddef>
#include <span>

#include "work.hpp"

namespace tenon::cpu::vector {

/// For each of `rows` rows of x, appends to y the `run` bytes at each offset. All count bytes.
void gather_runs(const std::byte* x, size_t rows, size_t row_stride,
                 std::span<const size_t> offsets, size_t run, std::byte* y);

/// gather_runs, shared between threads.
class ParallelGather {
 public:
  ParallelGather(const sdk::Host& host, size_t rows, size_t row_stride, size_t offset_count,
                 size_t run);

  void run(const sdk::Host& host, const std::byte* x, const size_t* offsets, std::byte* y) const;

 private:
  size_t row_stride_;
  size_t offset_count_;
  size_t run_;
  Work work_;
};

}  // namespace tenon::cpu::vector

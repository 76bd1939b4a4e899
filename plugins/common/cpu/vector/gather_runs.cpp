#include "gather_runs.hpp"

#include <cstring>
#include <type_traits>

namespace tenon::cpu::vector {

void gather_runs(const std::byte* x, size_t rows, size_t row_stride,
                 std::span<const size_t> offsets, size_t run, std::byte* y) {
  // A size that the compiler knows turns each call into one or two moves.
  const auto gather = [=](auto bytes) {
    std::byte* next = y;
    for (size_t row = 0; row < rows; ++row) {
      for (const size_t offset : offsets) {
        std::memcpy(next, x + row * row_stride + offset, bytes);
        next += bytes;
      }
    }
  };
  switch (run) {
    case 1:
      return gather(std::integral_constant<size_t, 1>{});
    case 2:
      return gather(std::integral_constant<size_t, 2>{});
    case 4:
      return gather(std::integral_constant<size_t, 4>{});
    case 8:
      return gather(std::integral_constant<size_t, 8>{});
    case 12:
      return gather(std::integral_constant<size_t, 12>{});
    case 16:
      return gather(std::integral_constant<size_t, 16>{});
    default:
      return gather(run);
  }
}

ParallelGather::ParallelGather(const sdk::Host& host, size_t rows, size_t row_stride,
                               size_t offset_count, size_t run)
    : row_stride_(row_stride),
      offset_count_(offset_count),
      run_(run),
      work_(host, rows * offset_count,
            static_cast<double>(rows * offset_count) * (0.5 + 0.04 * static_cast<double>(run))) {}

void ParallelGather::run(const sdk::Host& host, const std::byte* x, const size_t* offsets,
                         std::byte* y) const {
  work_.run(host, [&](size_t begin, size_t end, uint32_t /*worker*/) {
    for_each_rectangle(begin, end, offset_count_, [&](const Rectangle& part) {
      gather_runs(x + part.row * row_stride_, part.rows, row_stride_,
                  {offsets + part.column, part.columns}, run_,
                  y + (part.row * offset_count_ + part.column) * run_);
    });
  });
}

}  // namespace tenon::cpu::vector

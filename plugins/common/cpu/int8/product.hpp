// What the steps that run on the 8-bit GEMM share: all but the rows of the first factor.
#pragma once

#include "ending.hpp"
#include "filters.hpp"

namespace tenon::cpu::int8 {

/// How each of a step's independent products is cut into tasks.
struct Cuts {
  /// `row_bytes` is what one row of the first factor adds to a task's working set.
  Cuts(const Target& target, const FilterLayout& layout, size_t products, size_t rows,
       size_t row_bytes);

  size_t threads;
  size_t row_parts;
  Split columns;
};

/// Bytes of scratch, as Tasks counts them.
constexpr size_t as_floats(size_t bytes) {
  return round_up(bytes, TENON_ALIGNMENT) / sizeof(float);
}

/// A call for rows that are `stride` bytes apart, each of which is one segment.
inline GemmCall plain_rows(const std::byte* first, size_t stride, size_t rows) {
  static constexpr size_t kWhole = 0;
  return {first, stride, rows, rows, 0, &kWhole, 1};
}

class Product {
 public:
  /// The state of one run.
  struct Bound {
    Destination destination;
    const std::byte* filters;
  };

  /// Where the results of some rows belong.
  struct Place {
    size_t matrix;  ///< Of the filters.
    size_t first_row;
    size_t first_column;  ///< That of the matrix's column 0 in the result.
    Range columns;
  };

  Product(sdk::StepBuilder& steps, const Target& target, Nodes chain, const FilterLayout& layout,
          const FilterSource& source);

  /// Its kernels may be others than those that were proposed.
  const FilterLayout& layout() const { return layout_; }
  const Gemm& gemm() const { return layout_.kernels->gemm; }

  /// What `multiply` needs.
  size_t scratch_bytes(size_t rows) const {
    return layout_.has_ones ? round_up(rows * sizeof(int32_t), TENON_ALIGNMENT) : 0;
  }

  Bound bind(const sdk::Frame& frame) const;

  /// `call` gives the rows and their segments.
  void multiply(const Bound& bound, GemmCall call, const Place& place, void* scratch) const;

 private:
  WeightZeros zeros_;
  FilterLayout layout_;
  Filters filters_;
  Ending ending_;
};

}  // namespace tenon::cpu::int8

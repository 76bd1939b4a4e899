// The second factor of an 8-bit product, in the GEMM kernel's layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <tenon/sdk/step_builder.hpp>

#include "int8/microkernels.hpp"
#include "tasks.hpp"

namespace tenon::cpu::int8 {

/// One packed matrix is its panels, the sum of each column, and perhaps a panel whose first column
/// is all ones, with which the kernel sums the rows of the other factor.
struct FilterLayout {
  const Microkernels* kernels;
  size_t columns;
  size_t segments;
  size_t segment_taps;
  size_t channels;  ///< In each tap.
  bool has_ones = false;

  size_t group() const { return kernels->lanes * kWordBytes; }
  size_t segment_bytes() const { return segment_taps * channels * kernels->element_bytes; }

  /// Of one segment, with its padding.
  size_t words() const {
    const size_t least =
        divide_up(round_up(segment_bytes(), kernels->gemm.piece_bytes), kWordBytes);
    return round_up(least, divide_up(least, kernels->gemm.most_words));
  }
  size_t column_bytes() const { return segments * words() * kWordBytes; }
  size_t panels_bytes() const { return round_up(columns, kernels->lanes) * column_bytes(); }
  size_t ones_offset() const {
    return panels_bytes() + round_up(columns + kLargestGroup, kLargestGroup) * sizeof(int32_t);
  }
  size_t bytes() const {
    return round_up(ones_offset() + (has_ones ? kernels->lanes * column_bytes() : 0),
                    TENON_ALIGNMENT);
  }
};

/// Where the elements of the unpacked matrices are. Taps are adjacent.
struct FilterSource {
  size_t matrices;
  size_t column_stride;
  size_t channel_stride;
};

/// Spells out all that a packing of `value` depends on.
std::string format_of(const sdk::Value& value, const FilterLayout& layout,
                      const FilterSource& source);

/// Constants are packed once, into the host's store; a factor that the graph computes is packed
/// into scratch in each run.
class Filters {
 public:
  Filters(sdk::StepBuilder& steps, const sdk::Value& value, const FilterLayout& layout,
          const FilterSource& source);

  /// Call it once in a run, before the step's tasks.
  const std::byte* get(const sdk::Frame& frame) const;

  /// For a matrix's columns from `column` on, which begins a vector.
  Corrections corrections_at(size_t matrix, size_t column) const;

 private:
  void fill(const sdk::Host& host, const void* data, std::byte* packed) const;

  FilterLayout layout_;
  FilterSource source_;
  DType dtype_;
  const std::byte* constant_ = nullptr;
  Corrections corrections_;
  sdk::Slot unpacked_;
  sdk::Slot scratch_;
};

}  // namespace tenon::cpu::int8

// Makes a kernel that adds pairs of products in 16 bits exact. Where the weights of a pair could
// overflow them, for any levels, the second is left out of the panels and multiplied separately.
#pragma once

#include "filters.hpp"

namespace tenon::cpu::int8 {

/// 255 times the sum of the positive weights, or of the negative ones, must fit int16.
constexpr bool may_saturate(int32_t first, int32_t second) {
  return first + second > 128 || first + second < -128;
}

/// `layout` with its table's paired kernels, if those are quicker for these weights.
FilterLayout choose_pairs(const sdk::Host& host, const sdk::Value& weights,
                          const FilterLayout& layout, const FilterSource& source);

/// For all the matrices, one after the other.
Corrections pack_corrections(const sdk::Host& host, const sdk::Value& weights,
                             const FilterLayout& layout, const FilterSource& source);

}  // namespace tenon::cpu::int8

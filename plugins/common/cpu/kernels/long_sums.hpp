#pragma once

#include "lanes.hpp"

namespace tenon::cpu {

/// A float16 sum loses a little of each term, and stops growing after about 2,000 alike. So after
/// at most Isa::kLongestSum terms (0 is no limit), the sums are added to totals in memory and start
/// again from zero.
template <typename Isa, size_t Count>
class LongSums {
 public:
  using Vector = typename Isa::Vector;

  TENON_INLINE explicit LongSums(Vector (&totals)[Count]) : totals_(totals) {}

  /// Calls add_terms(first, count), which adds to `sums`, for parts of [0, depth).
  template <typename AddTerms>
  TENON_INLINE void add(Vector (&sums)[Count], size_t depth, const AddTerms& add_terms) {
    if constexpr (Isa::kLongestSum == 0) {
      add_terms(0, depth);
    } else {
      for (size_t first = 0; first < depth; first += Isa::kLongestSum) {
        const size_t count = depth - first < Isa::kLongestSum ? depth - first : Isa::kLongestSum;
        if (terms_ + count > Isa::kLongestSum) {
          set_aside(sums);
        }
        add_terms(first, count);
        terms_ += count;
      }
    }
  }

  /// Adds the totals to `sums`.
  TENON_INLINE void gather(Vector (&sums)[Count]) const {
    if (has_totals_) {
      const Vector* totals = unforeseen<Isa>(totals_);
#pragma GCC unroll 32
      for (size_t i = 0; i < Count; ++i) {
        sums[i] += totals[i];
      }
    }
  }

 private:
  TENON_INLINE void set_aside(Vector (&sums)[Count]) {
    gather(sums);
    Vector* totals = unforeseen<Isa>(totals_);
#pragma GCC unroll 32
    for (size_t i = 0; i < Count; ++i) {
      totals[i] = sums[i];
      sums[i] = Isa::broadcast(0);
    }
    has_totals_ = true;
    terms_ = 0;
  }

  Vector* totals_;
  bool has_totals_ = false;
  size_t terms_ = 0;
};

}  // namespace tenon::cpu

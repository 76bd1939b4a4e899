#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <tenon/sdk/graph.hpp>

namespace tenon::cpu {

/// Which matrix of each of a MatMul's operands goes into which of the result.
class Batches {
 public:
  Batches(const sdk::Value& a, const sdk::Value& b, const sdk::Value& result) {
    size_t a_stride = 1;
    size_t b_stride = 1;
    for (size_t axis = result.rank() - 2; axis-- > 0;) {
      if (result.extent(axis) != 1) {
        axes_.push_back({static_cast<size_t>(result.extent(axis)),
                         a.extent(axis) == 1 ? 0 : a_stride, b.extent(axis) == 1 ? 0 : b_stride});
      }
      a_stride *= a.extent(axis);
      b_stride *= b.extent(axis);
    }
  }

  /// Takes away the innermost axes along which B repeats, and returns how many matrices of A they
  /// stack: together those are one taller matrix.
  size_t stack_rows() {
    size_t stacked = 1;
    while (!axes_.empty() && axes_.front().b_stride == 0) {
      stacked *= axes_.front().extent;
      axes_.erase(axes_.begin());
    }
    for (Axis& axis : axes_) {
      axis.a_stride /= stacked;
    }
    return stacked;
  }

  size_t count() const {
    size_t result = 1;
    for (const Axis& axis : axes_) {
      result *= axis.extent;
    }
    return result;
  }

  std::array<size_t, 2> matrices_of(size_t batch) const {
    std::array<size_t, 2> result{};
    for (const Axis& axis : axes_) {
      result[0] += batch % axis.extent * axis.a_stride;
      result[1] += batch % axis.extent * axis.b_stride;
      batch /= axis.extent;
    }
    return result;
  }

 private:
  struct Axis {
    size_t extent;
    size_t a_stride;  ///< In matrices.
    size_t b_stride;
  };

  std::vector<Axis> axes_;  ///< The innermost first.
};

}  // namespace tenon::cpu

// Nested loops over several tensors at once, each with its own strides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <tenon/plugin.h>

#include "work.hpp"

namespace tenon::cpu::vector {

template <size_t Tensors>
struct Axis {
  size_t extent = 1;
  std::array<ptrdiff_t, Tensors> strides{};
};

using Strides = std::array<ptrdiff_t, TENON_MAX_RANK>;

/// Of a row-major tensor whose elements are `unit` apart.
inline Strides dense_strides(std::span<const int64_t> shape, size_t unit) {
  Strides strides{};
  auto stride = static_cast<ptrdiff_t>(unit);
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

/// Like dense_strides, with 0 for each axis of extent 1.
inline Strides broadcast_strides(std::span<const int64_t> shape, size_t unit) {
  Strides strides = dense_strides(shape, unit);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  return strides;
}

/// Drops the axes of extent 1, and joins neighbours that every tensor walks as one.
template <size_t Tensors>
void merge_axes(std::vector<Axis<Tensors>>& axes) {
  size_t kept = 0;
  for (const Axis<Tensors>& axis : axes) {
    if (axis.extent == 1) {
      continue;
    }
    bool continues = kept > 0;
    for (size_t i = 0; continues && i < Tensors; ++i) {
      continues =
          axes[kept - 1].strides[i] == axis.strides[i] * static_cast<ptrdiff_t>(axis.extent);
    }
    if (continues) {
      axes[kept - 1] = {axes[kept - 1].extent * axis.extent, axis.strides};
    } else {
      axes[kept++] = axis;
    }
  }
  axes.resize(kept);
}

/// Removes and returns the innermost axis. Without any, it gives one of extent 1.
template <size_t Tensors>
Axis<Tensors> take_last(std::vector<Axis<Tensors>>& axes) {
  if (axes.empty()) {
    return {};
  }
  const Axis<Tensors> last = axes.back();
  axes.pop_back();
  return last;
}

/// The axis that steps along `axis` by `block` positions at a time.
template <size_t Tensors>
Axis<Tensors> in_blocks(Axis<Tensors> axis, size_t block) {
  axis.extent = divide_up(axis.extent, block);
  for (ptrdiff_t& stride : axis.strides) {
    stride *= static_cast<ptrdiff_t>(block);
  }
  return axis;
}

template <size_t Tensors>
size_t count_positions(const std::vector<Axis<Tensors>>& axes) {
  size_t count = 1;
  for (const Axis<Tensors>& axis : axes) {
    count *= axis.extent;
  }
  return count;
}

/// Walks the positions of some axes in row-major order, keeping each tensor's offset.
template <size_t Tensors>
class Odometer {
 public:
  Odometer(const std::vector<Axis<Tensors>>& axes, size_t start) : axes_(axes) {
    for (size_t axis = axes_.size(); axis-- > 0;) {
      positions_[axis] = 0;
      if (start != 0) {
        positions_[axis] = start % axes_[axis].extent;
        start /= axes_[axis].extent;
        move(axis, static_cast<ptrdiff_t>(positions_[axis]));
      }
    }
  }

  ptrdiff_t offset(size_t tensor) const { return offsets_[tensor]; }

  /// The position along an axis, where 0 is the innermost.
  size_t position_from_end(size_t axis) const { return positions_[axes_.size() - 1 - axis]; }

  void advance() {
    for (size_t axis = axes_.size(); axis-- > 0;) {
      if (++positions_[axis] < axes_[axis].extent) {
        move(axis, 1);
        return;
      }
      positions_[axis] = 0;
      move(axis, 1 - static_cast<ptrdiff_t>(axes_[axis].extent));
    }
  }

 private:
  void move(size_t axis, ptrdiff_t steps) {
    for (size_t i = 0; i < Tensors; ++i) {
      offsets_[i] += steps * axes_[axis].strides[i];
    }
  }

  std::span<const Axis<Tensors>> axes_;
  std::array<ptrdiff_t, Tensors> offsets_{};
  std::array<size_t, TENON_MAX_RANK + 3> positions_;  ///< With room for axes of blocks.
};

/// A tensor seen as [outer, length, inner] around one axis.
struct AroundAxis {
  size_t outer = 1;
  size_t length = 1;
  size_t inner = 1;

  size_t count() const { return outer * length * inner; }
};

inline AroundAxis around_axis(std::span<const int64_t> shape, int64_t axis) {
  const auto position = static_cast<size_t>(axis);
  return {static_cast<size_t>(sdk::product(shape.first(position))),
          static_cast<size_t>(shape[position]),
          static_cast<size_t>(sdk::product(shape.subspan(position + 1)))};
}

}  // namespace tenon::cpu::vector

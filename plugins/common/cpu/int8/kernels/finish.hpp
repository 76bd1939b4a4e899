// From int32 sums to what a step stores. All instruction sets share it, so they round alike.
#pragma once

#include "int8/microkernels.hpp"
#include "kernels/lanes.hpp"

namespace tenon::cpu {

template <typename Isa>
TENON_INLINE inline typename Isa::Words load_words(const int32_t* from) {
  return typename Isa::Words(Isa::load(from));
}

/// An int8::Rounding in registers.
template <typename Isa>
class Rounder {
 public:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  TENON_INLINE explicit Rounder(const int8::Rounding& rounding)
      : least_(Isa::broadcast(static_cast<float>(rounding.min - rounding.zero_point))),
        most_(Isa::broadcast(static_cast<float>(rounding.max - rounding.zero_point))),
        zero_halves_(Isa::broadcast(rounding.zero_point * 0x10001)),
        least_bytes_(Isa::broadcast(static_cast<int32_t>(rounding.min * 0x1010101U))) {}

  /// Floats of this size are whole numbers.
  static constexpr float kWhole = 0x1.8p23F;

  /// The level, less the zero point and plus kWhole.
  TENON_INLINE Floats raised(Floats x) const {
    return Isa::max(Isa::min(x, most_), least_) + Isa::broadcast(kWhole);
  }

  /// x86's conversion makes any overflow the lowest int32, so only the upper bound comes before it.
  TENON_INLINE Ints convert(Floats x) const { return Isa::round(Isa::min(x, most_)); }
  TENON_INLINE Ints narrow(const Ints (&converted)[4]) const {
    return Isa::narrow(converted, zero_halves_, least_bytes_);
  }

 private:
  Floats least_;
  Floats most_;
  Ints zero_halves_;
  Ints least_bytes_;
};

/// The parameters of a tile's columns, in registers.
template <typename Isa, size_t Vectors, bool HasZeros = true>
class Columns {
 public:
  using Floats = typename Isa::Floats;

  TENON_INLINE Columns(const int8::Finish& finish, size_t column) {
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v, column += Isa::kLanes) {
      offsets_[v] =
          load_words<Isa>(finish.column_sums + column) * static_cast<uint32_t>(finish.x_zero);
      scales_[v] = Floats(Isa::load(finish.scales + column));
      biases_[v] = Floats(Isa::load(finish.biases + column));
    }
  }

  TENON_INLINE typename Isa::Ints total(const int32_t* row, size_t v) const {
    const auto sums = load_words<Isa>(row + v * Isa::kLanes);
    return typename Isa::Ints(HasZeros ? sums - offsets_[v] : sums);
  }
  TENON_INLINE Floats real(const int32_t* row, size_t v) const {
    return Isa::multiply_add(Isa::to_floats(total(row, v)), scales_[v], biases_[v]);
  }

 private:
  typename Isa::Words offsets_[Vectors];
  Floats scales_[Vectors];
  Floats biases_[Vectors];
};

/// Without `HasZeros`, the zero points of the input and the residual are 0, as they are after a
/// Relu.
template <typename Isa, size_t Vectors, bool HasResidual, bool HasZeros>
void finish_levels(const int8::Finish& finish, const int8::SumTile tile) {
  const Columns<Isa, Vectors, HasZeros> columns(finish, tile.column);
  const Rounder<Isa> first(finish.rounding);
  const Rounder<Isa> last(HasResidual ? finish.sum_rounding : finish.rounding);
  const auto own_scale = Isa::broadcast(finish.own_scale);
  const auto own_origin = Isa::broadcast(
      Rounder<Isa>::kWhole + static_cast<float>(finish.own_zero - finish.rounding.zero_point));
  const auto residual_scale = Isa::broadcast(finish.residual_scale);
  const auto residual_zero = Isa::broadcast(static_cast<float>(finish.residual_zero));
  const uint8_t* const residuals = finish.residual;
  auto* const y = static_cast<uint8_t*>(finish.y);
  const size_t stride = finish.stride;
  const bool is_ragged = tile.columns != Vectors * Isa::kLanes;

  size_t offset = tile.row * stride + tile.column;
  const int32_t* sums = tile.sums;
  for (size_t left = tile.rows; left != 0; --left, offset += stride, sums += Isa::kGroup) {
    alignas(Isa::kGroup) uint8_t copy[Isa::kGroup];
    const uint8_t* residual = HasResidual ? residuals + offset : nullptr;
    if (HasResidual && is_ragged) [[unlikely]] {
      Isa::store(copy, Isa::load_first(residual, tile.columns));
      residual = copy;
    }
    typename Isa::Ints converted[4] = {};
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) {
      auto real = columns.real(sums, v);
      if constexpr (HasResidual) {
        const auto other = Isa::to_floats(Isa::load_as_words(residual + v * Isa::kLanes));
        real = Isa::multiply_add(first.raised(real) - own_origin, own_scale,
                                 (HasZeros ? other - residual_zero : other) * residual_scale);
      }
      converted[v] = last.convert(real);
    }
    if (Vectors == 4 && !is_ragged) {
      Isa::store(y + offset, last.narrow(converted));
    } else {
      Isa::store_first(y + offset, last.narrow(converted), tile.columns);
    }
  }
}

/// For results of 4 bytes.
template <typename Isa, size_t Vectors>
void finish_words(const int8::Finish& finish, const int8::SumTile tile) {
  using Ints = typename Isa::Ints;
  const Columns<Isa, Vectors> columns(finish, tile.column);
  const bool is_real = finish.result == int8::Result::Floats;
  const size_t stride = finish.stride;
  const size_t ragged = tile.columns % Isa::kLanes;
  int32_t* y = static_cast<int32_t*>(finish.y) + tile.row * stride + tile.column;
  const int32_t* sums = tile.sums;
  for (size_t left = tile.rows; left != 0; --left, y += stride, sums += Isa::kGroup) {
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) {
      const Ints bits = is_real ? Ints(columns.real(sums, v)) : columns.total(sums, v);
      if (v + 1 < Vectors || ragged == 0) {
        Isa::store(y + v * Isa::kLanes, bits);
      } else {
        Isa::store_first(y + v * Isa::kLanes, bits, ragged * sizeof(int32_t));
      }
    }
  }
}

template <typename Isa>
void subtract_row_terms(const int8::Finish& finish, const int8::SumTile& tile) {
  for (size_t row = 0; row < tile.rows; ++row) {
    const uint32_t centered = static_cast<uint32_t>(finish.row_sums[tile.row + row]) -
                              static_cast<uint32_t>(finish.row_offset);
    int32_t* sums = tile.sums + row * Isa::kGroup;
    for (size_t i = 0; i < tile.columns; i += Isa::kLanes) {
      const auto term = load_words<Isa>(finish.weight_zeros + tile.column + i) * centered;
      Isa::store(sums + i, typename Isa::Ints(load_words<Isa>(sums + i) - term));
    }
  }
}

template <typename Isa, size_t Vectors = 4>
void finish_tile(const int8::Finish& finish, const int8::SumTile& tile) {
  if constexpr (Vectors > 1) {
    if (tile.columns <= (Vectors - 1) * Isa::kLanes) {
      finish_tile<Isa, Vectors - 1>(finish, tile);
      return;
    }
  }
  if (finish.weight_zeros != nullptr) {
    subtract_row_terms<Isa>(finish, tile);
  }
  if (finish.result != int8::Result::Levels) {
    finish_words<Isa, Vectors>(finish, tile);
  } else if (finish.residual != nullptr) {
    (finish.x_zero | finish.residual_zero) != 0
        ? finish_levels<Isa, Vectors, true, true>(finish, tile)
        : finish_levels<Isa, Vectors, true, Vectors != 4>(finish, tile);
  } else {
    finish.x_zero != 0 ? finish_levels<Isa, Vectors, false, true>(finish, tile)
                       : finish_levels<Isa, Vectors, false, Vectors != 4>(finish, tile);
  }
}

}  // namespace tenon::cpu

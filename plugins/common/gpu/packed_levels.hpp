// The factors of an 8-bit product, in the forms that its kernels read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "builder.hpp"

namespace tenon::gpu {

/// A factor's zero points: `offset`, plus element `step` * channel of `slot` if that is present.
struct ZeroPoint {
  /// Of input 0 or 1.
  ZeroPoint(Builder& builder, const sdk::Node& product, size_t factor);

  /// Adds the kernel's ZERO_PARAMETERS.
  void pass(Dispatch& dispatch) const { dispatch.read(slot).ints({offset, step}); }

  Slot slot;
  int32_t offset = 0;
  int32_t step = 0;
};

/// One for the whole factor or one for each channel. None if they are computed at run time.
std::vector<int32_t> known_zero_points(const sdk::Node& product, size_t factor);

/// The second factor as int8, so less 128 if it is uint8. Each matrix is rows of 32-bit words,
/// padded with zeros to a multiple of 4 columns. A word holds four terms of a column, and a last
/// row holds the columns' sums.
struct PackedLevels {
  static double bytes(const sdk::Node& product);

  PackedLevels(Builder& builder, const sdk::Node& product);

  Slot slot;
  ZeroPoint zero;
  std::vector<Dispatch> preparation;  ///< Packs a factor that is no constant.
};

/// The constant filters of a depthwise product less their known zero points, in int16, as
/// [tap][channel] with the channels padded to a multiple of 4.
Slot pack_depthwise_levels(Builder& builder, const sdk::Node& product);

/// A few numbers for each channel of a product, as a constant.
Slot upload(Builder& builder, DType dtype, std::span<const std::byte> bytes);

}  // namespace tenon::gpu

// The integer depthwise convolution, for any window. The rows under it are spread into pieces once,
// and each piece then serves every window that covers its column.
#pragma once

#include "int8/kernels/rows.hpp"
#include "register_finish.hpp"

namespace tenon::cpu::arm {

/// Walks along `Count` rows of a DepthwiseCall, from `first_row` on, for a group of channels.
template <typename Isa, size_t Count, bool IsRagged>
class ColumnWalk {
 public:
  using Ints = typename Isa::Ints;

  /// `padding` is a vector of the zero point. Rows past the window's last count as padding.
  TENON_INLINE ColumnWalk(const int8::DepthwiseCall& call, size_t first_row, ptrdiff_t x,
                          size_t channel, const uint8_t* padding)
      : x_(static_cast<size_t>(x)),
        width_(call.width),
        channels_(call.channels - channel),
        padding_(padding) {
    const size_t offset = (x < 0 ? 0 : x_) * call.channels + channel;
#pragma GCC unroll 4
    for (size_t i = 0; i < Count; ++i) {
      const uint8_t* row = first_row + i < call.height ? call.rows[first_row + i] : nullptr;
      next_[i] = row != nullptr ? row + offset : padding;
      steps_[i] = row != nullptr ? call.channels : 0;
    }
  }

  /// Gives the next column's pieces, as `Isa::accumulate` takes them.
  TENON_INLINE void take(Ints (&pieces)[Isa::kPieceVectors]) {
    Ints levels[Count];
    const size_t x = x_++;
    // Or g++ keeps several counters, and copies the whole loop for the padding.
    asm("" : "+r"(x_));
    if (x < width_) [[likely]] {
#pragma GCC unroll 4
      for (size_t i = 0; i < Count; ++i) {
        if constexpr (IsRagged) {
          levels[i] = Isa::load_first(next_[i], channels_);
          next_[i] += steps_[i];
        } else {
          levels[i] = Isa::load_and_step(next_[i], steps_[i]);
        }
      }
    } else {
#pragma GCC unroll 4
      for (Ints& level : levels) {
        level = Isa::load_and_step(padding_, 0);
      }
    }
    Isa::spread(levels, pieces);
  }

 private:
  const uint8_t* next_[Count];
  size_t steps_[Count];
  size_t x_;
  size_t width_;
  size_t channels_;
  const uint8_t* padding_;
};

template <typename Isa>
class SpreadDepthwise {
 public:
  static void run(const int8::DepthwiseCall& call) { SpreadDepthwise(call).multiply(); }

 private:
  using Ints = typename Isa::Ints;
  using Finisher = RegisterFinish<Isa>;
  static constexpr size_t kTile = 4;
  static constexpr size_t kGroup = Isa::kGroup;
  static constexpr size_t kVectors = Isa::kPieceVectors;
  static constexpr size_t kPixelBytes = kVectors * sizeof(Ints);
  static constexpr size_t kTaps = kVectors / Isa::kElementBytes;

  explicit SpreadDepthwise(const int8::DepthwiseCall& call)
      : call_(call),
        finish_(*call.finish),
        finisher_(finish_),
        is_small_(finish_.is_small && finish_.residual == nullptr),
        down_((call.height + kTaps - 1) / kTaps),
        reach_((call.kernel_width - 1) * call.dilation + 1),
        plane_bytes_(((int8::kDepthwisePixels - 1) * call.stride + reach_) * kPixelBytes) {
    vst1q_u8(padding_, vdupq_n_u8(static_cast<uint8_t>(finish_.x_zero)));
    finish_.x_zero -= Isa::kLevelShift;
  }

  void multiply() {
    for (size_t pixel = 0; pixel < call_.pixels; pixel += int8::kDepthwisePixels) {
      const size_t pixels = at_most<Isa>(call_.pixels - pixel, int8::kDepthwisePixels);
      for (size_t channel = 0; channel < call_.channels; channel += kGroup) {
        const bool is_ragged = call_.channels - channel < kGroup;
        is_ragged ? spread<true>(pixel, pixels, channel) : spread<false>(pixel, pixels, channel);
        is_small_ ? tiles<true>(pixel, pixels, channel) : tiles<false>(pixel, pixels, channel);
      }
    }
  }

  template <bool IsRagged>
  void spread(size_t pixel, size_t pixels, size_t channel) const {
    Isa::publish(this);
    const ptrdiff_t x = call_.first + static_cast<ptrdiff_t>(pixel * call_.stride);
    const size_t bytes = ((pixels - 1) * call_.stride + reach_) * kPixelBytes;
    for (size_t piece = 0; piece < down_; ++piece) {
      ColumnWalk<Isa, kTaps, IsRagged> walk(call_, piece * kTaps, x, channel, padding_);
      std::byte* to = call_.scratch + piece * plane_bytes_;
      for (const std::byte* end = to + bytes; to != end; to += kPixelBytes) {
        Ints pieces[kVectors];
        walk.take(pieces);
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) {
          Isa::store(to + v * sizeof(Ints), pieces[v]);
        }
      }
    }
  }

  /// Computes whole tiles, whose surplus pixels read whatever the scratch holds.
  template <bool IsSmall>
  [[gnu::noinline]] void tiles(size_t first, size_t pixels, size_t channel) const {
    const size_t channels = at_most<Isa>(call_.channels - channel, kGroup);
    const std::byte* weights =
        call_.weights + channel / kGroup * down_ * call_.kernel_width * kPixelBytes;
    alignas(kLineBytes) int32_t buffer[IsSmall ? 1 : int8::kDepthwisePixels * kGroup];
    Ints starts[4] = {};
    for (size_t v = 0; IsSmall && v < 4; ++v) {
      starts[v] = Finisher::start(finish_.column_sums + channel + v * Isa::kLanes, finish_.x_zero);
    }
    for (size_t pixel = 0; pixel < pixels; pixel += kTile) {
      Isa::publish(starts);
      Ints sums[kTile][4];
#pragma GCC unroll 4
      for (auto& row : sums) {
        Isa::load_all(starts, row);
      }
      accumulate(sums, call_.scratch + pixel * call_.stride * kPixelBytes, weights);
      if constexpr (IsSmall) {
        finish_small(sums, first + pixel, pixels - pixel, channel, channels);
      } else {
#pragma GCC unroll 16
        for (size_t i = 0; i < kTile * 4; ++i) {
          Isa::store(buffer + pixel * kGroup + i * Isa::kLanes, sums[i / 4][i % 4]);
        }
      }
    }
    if constexpr (!IsSmall) {
      finish_tile<Isa>(finish_, {buffer, first, pixels, channel, channels});
    }
  }

  TENON_INLINE void accumulate(Ints (&sums)[kTile][4], const std::byte* plane,
                               const std::byte* weights) const {
    const size_t step = call_.stride * kPixelBytes;
    const size_t tap_step = call_.dilation * kPixelBytes;
    const size_t row_bytes = call_.kernel_width * kPixelBytes;
    size_t left = down_;
    do {
      const std::byte* x = plane;
      const std::byte* const end = weights + row_bytes;
      do {
        Ints factors[kVectors];
        Ints pieces[kTile][kVectors];
        Isa::load_all(weights, factors);
        Isa::load_all(x, pieces[0]);
#pragma GCC unroll 4
        for (size_t i = 0; i < kTile; ++i) {
          if (i + 1 < kTile) {
            Isa::load_all(x + (i + 1) * step, pieces[i + 1]);
          }
          Isa::accumulate(sums[i], pieces[i], factors);
        }
        x += tap_step;
        weights += kPixelBytes;
      } while (weights != end);
      plane += plane_bytes_;
    } while (--left != 0);
  }

  TENON_INLINE void finish_small(Ints (&sums)[kTile][4], size_t pixel, size_t count, size_t channel,
                                 size_t channels) const {
    const size_t stride = finish_.stride;
    uint8_t* y = static_cast<uint8_t*>(finish_.y) + pixel * stride + channel;
    finisher_.template apply<true, false, false>(
        sums, finish_.scales + channel, finish_.biases + channel, nullptr, 0,
        [&](size_t i, uint8x16_t levels) TENON_INLINE {
          if (i == 0 || i < count) {
            channels == kGroup ? vst1q_u8(y + i * stride, levels)
                               : Isa::store_first(y + i * stride, Ints(levels), channels);
          }
        });
  }

  const int8::DepthwiseCall& call_;
  int8::Finish finish_;  ///< For the levels as they are multiplied.
  Finisher finisher_;
  bool is_small_;
  size_t down_;
  size_t reach_;
  size_t plane_bytes_;
  uint8_t padding_[kGroup];
};

}  // namespace tenon::cpu::arm

// Depthwise microkernels.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu {

/// How many channels of the input a channel of the result reads.
enum class Mixing : char { None, InVector, WholeVector };

/// The windows of `Pixels` neighbours. Each input pixel is loaded once and added to the sums of all
/// the windows that hold it. The channels are the inner loop, so that cache lines are used whole.
template <typename Isa, size_t Width, size_t Stride, Mixing Mix, size_t Pixels>
class SlidingTile {
 public:
  using Vector = typename Isa::Vector;

  [[gnu::noinline]] static void run(const SlidingCall<ElementOf<Isa>>& call, size_t pixel,
                                    size_t count) {
    const Finisher<Isa> finisher(call.finish);
    const size_t x_stride = call.x_stride;
    const size_t y_stride = call.y_stride;
    const size_t height = call.height;
    const size_t group = Mix == Mixing::None ? 1 : call.group;
    const size_t taps = call.taps * group;
    const ElementOf<Isa>* const weights = call.weights;
    ElementOf<Isa>* const y = call.y;
    for (; count != 0; --count, pixel += Pixels) {
      const ptrdiff_t first = call.first + static_cast<ptrdiff_t>(pixel * Stride);
      const ptrdiff_t end = static_cast<ptrdiff_t>(call.width) - first;
      // The middle of the first window, which is never padding.
      const size_t anchor = (first + kMargin) * x_stride;
      for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) TENON_INLINE {
        SlidingTile tile(load_bias<Isa>(call.finish, channel, lanes));
        const ElementOf<Isa>* row_weights = weights + channel * taps;
#pragma GCC unroll 1
        for (size_t r = 0; r < height; ++r) {
#pragma GCC unroll 1
          for (size_t member = 0; member < group; ++member, row_weights += Width * Isa::kLanes) {
            tile.add_row(call.rows[r] + anchor + channel, x_stride, -first, end, row_weights,
                         reader(lanes, group, member));
          }
        }
        finisher.store_all(y, pixel * y_stride + channel, y_stride, tile.sums_, lanes);
      });
    }
  }

 private:
  static constexpr ptrdiff_t kColumns = (Pixels - 1) * Stride + Width;
  static constexpr ptrdiff_t kMargin = Width / 2;

  explicit SlidingTile(Vector bias) {
#pragma GCC unroll 16
    for (Vector& sum : sums_) {
      sum = bias;
    }
  }

  /// Returns what gives each lane the input's channel that is this `member` of its group.
  template <typename Lanes>
  TENON_INLINE static auto reader(Lanes lanes, [[maybe_unused]] size_t group,
                                  [[maybe_unused]] size_t member) {
    if constexpr (Mix == Mixing::None) {
      return [lanes](const ElementOf<Isa>* x) TENON_INLINE { return lanes.load(x); };
    } else if constexpr (Mix == Mixing::WholeVector) {
      return [member](const ElementOf<Isa>* x) TENON_INLINE { return Isa::broadcast(x[member]); };
    } else {
      return [lanes, picks = Isa::pick_members(group, member)](const ElementOf<Isa>* x)
                 TENON_INLINE { return Isa::shuffle(lanes.load(x), picks); };
    }
  }

  /// Columns outside [begin, end) are padding, which only those in the margins can be.
  template <typename Read>
  TENON_INLINE void add_row(const ElementOf<Isa>* anchor, size_t stride, ptrdiff_t begin,
                            ptrdiff_t end, const ElementOf<Isa>* row_weights, const Read& read) {
    Vector weights[Width];
#pragma GCC unroll 8
    for (size_t tap = 0; tap < Width; ++tap) {
      weights[tap] = Isa::in_register(Isa::load(row_weights + tap * Isa::kLanes));
    }
    const ElementOf<Isa>* x = anchor - kMargin * stride;
#pragma GCC unroll 32
    for (ptrdiff_t column = 0; column < kColumns; ++column, x = unforeseen<Isa>(x + stride)) {
      if ((column < kMargin && column < begin) || (column >= kColumns - kMargin && column >= end)) {
        continue;
      }
      const Vector value = Isa::in_register(read(x));
#pragma GCC unroll 8
      for (size_t tap = 0; tap < Width; ++tap) {
        const size_t start = column - tap;
        if (start % Stride == 0 && start / Stride < Pixels) {
          Isa::accumulate(sums_[start / Stride], value, weights[tap]);
        }
      }
    }
  }

  Vector sums_[Pixels];
};

template <typename Isa, size_t Width, size_t Stride, Mixing Mix>
void slide(const SlidingCall<ElementOf<Isa>>& call) {
  constexpr size_t kPixels = 8;
  const EvenTiles tiles = even_tiles<Isa, kPixels>(call.pixels);
  for_each_run<Isa, kPixels>(tiles, [&](auto size, size_t first, size_t count) {
    SlidingTile<Isa, Width, Stride, Mix, decltype(size)::kValue>::run(call, first, count);
  });
}

template <typename Isa, size_t Width, size_t Stride, Mixing Mix = Mixing::None>
constexpr SlidingKernel<ElementOf<Isa>> sliding_kernel(const char* name) {
  const size_t whole = Mix == Mixing::WholeVector ? Isa::kLanes : 1;
  const bool is_part = Mix == Mixing::InVector;
  return {name,
          Width,
          Stride,
          is_part ? 2 : whole,
          is_part ? Isa::kLanes / 2 : whole,
          slide<Isa, Width, Stride, Mix>};
}

template <typename Isa, size_t Pixels>
void depthwise_pixels(const DepthwiseCall<ElementOf<Isa>>& call, size_t first) {
  using Vector = typename Isa::Vector;
  const Finisher<Isa> finisher(call.finish);
  for_each_vector<Isa>(call.channels, [&](size_t channel, auto lanes) {
    const ElementOf<Isa>* weights = call.weights + channel * call.taps;
    Vector sums[Pixels];
#pragma GCC unroll 8
    for (Vector& sum : sums) {
      sum = load_bias<Isa>(call.finish, channel, lanes);
    }
    for (size_t i = 0; i < call.inside_count; ++i) {
      const Vector weight = Isa::load(weights + call.inside[i].index * Isa::kLanes);
      const ElementOf<Isa>* x = call.inside[i].x + first * call.x_stride + channel;
#pragma GCC unroll 8
      for (size_t p = 0; p < Pixels; ++p) {
        sums[p] = Isa::multiply_add(lanes.load(x + p * call.x_stride), weight, sums[p]);
      }
    }
    finisher.store_all(call.y, first * call.y_stride + channel, call.y_stride, sums, lanes);
  });
}

template <typename Isa>
void depthwise(const DepthwiseCall<ElementOf<Isa>>& call) {
  size_t pixel = 0;
  for (; pixel + 8 <= call.pixels; pixel += 8) {
    depthwise_pixels<Isa, 8>(call, pixel);
  }
  for (; pixel + 3 <= call.pixels; pixel += 3) {
    depthwise_pixels<Isa, 3>(call, pixel);
  }
  for (; pixel < call.pixels; ++pixel) {
    depthwise_pixels<Isa, 1>(call, pixel);
  }
}

}  // namespace tenon::cpu

// The integer depthwise convolution. The rows under the window are interleaved into words once, and
// each word then serves every window that covers its column.
#pragma once

#include "gemm.hpp"

namespace tenon::cpu::x86 {

template <typename Isa>
class WordDepthwise {
 public:
  static void run(const int8::DepthwiseCall& call) {
    const size_t reach = (call.kernel_width - 1) * call.dilation + 1;
    const size_t plane_bytes = ((int8::kDepthwisePixels - 1) * call.stride + reach) * kPixelBytes;
    const Words inside = words_inside(call);
    alignas(kLineBytes) int32_t sums[int8::kDepthwisePixels * Isa::kGroup];
    for (size_t pixel = 0; pixel < call.pixels; pixel += int8::kDepthwisePixels) {
      const size_t pixels = at_most<Isa>(call.pixels - pixel, int8::kDepthwisePixels);
      const std::byte* weights = call.weights;
      for (size_t channel = 0; channel < call.channels; channel += Isa::kGroup) {
        const size_t channels = at_most<Isa>(call.channels - channel, Isa::kGroup);
        const Part part{call.first + static_cast<ptrdiff_t>(pixel * call.stride),
                        (pixels - 1) * call.stride + reach, channel, channels};
        for (size_t word = inside.begin; word < inside.end; ++word) {
          interleave_rows(call, word * kTaps, part, call.scratch + word * plane_bytes);
        }
        const auto multiply = call.stride == 1   ? multiply_words<1>
                              : call.stride == 2 ? multiply_words<2>
                                                 : multiply_words<0>;
        multiply(call, inside, plane_bytes, weights, pixels, channels, sums);
        finish_tile<Isa>(*call.finish, {sums, pixel, pixels, channel, channels});
        weights += inside.count * call.kernel_width * kPixelBytes;
      }
    }
  }

 private:
  using Ints = typename Isa::Ints;
  static constexpr size_t kTaps = int8::kWordBytes / Isa::kElementBytes;
  static constexpr size_t kPixelBytes = Isa::kGroup * int8::kWordBytes;

  struct Part {
    ptrdiff_t first;
    size_t pixels;
    size_t channel;
    size_t channels;
  };

  /// Of all `count` words down the window, those that are not padding alone.
  struct Words {
    size_t begin;
    size_t end;
    size_t count;
  };

  static Words words_inside(const int8::DepthwiseCall& call) {
    size_t begin = 0;
    size_t end = call.height;
    for (; begin < end && call.rows[begin] == nullptr; ++begin) {
    }
    for (; begin < end && call.rows[end - 1] == nullptr; --end) {
    }
    return {begin / kTaps, begin == end ? begin / kTaps : (end + kTaps - 1) / kTaps,
            (call.height + kTaps - 1) / kTaps};
  }

  /// What the other words add to each sum of one vector of channels.
  TENON_INLINE static Ints sum_padding(const int8::DepthwiseCall& call, const Words& inside,
                                       const std::byte* weights) {
    Ints sum{};
    const auto zero = static_cast<uint32_t>(call.finish->x_zero);
    const Ints padding =
        Isa::broadcast(static_cast<int32_t>(zero * (kTaps == 4 ? 0x1010101 : 0x10001)));
    for (size_t word = 0; zero != 0 && word < inside.count; ++word) {
      for (size_t tap = 0; (word < inside.begin || word >= inside.end) && tap < call.kernel_width;
           ++tap) {
        Isa::accumulate(sum, padding,
                        Isa::load(weights + (word * call.kernel_width + tap) * kPixelBytes));
      }
    }
    return sum;
  }

  /// Taps past the window's last row have zero weights, so they may hold anything.
  static void interleave_rows(const int8::DepthwiseCall& call, size_t first_row, const Part part,
                              std::byte* words) {
    const Ints padding = Isa::broadcast(static_cast<int32_t>(call.finish->x_zero * 0x1010101U));
    const size_t width = call.width;
    const size_t stride = call.channels;
    // Before this pixel, a whole vector can be read without leaving the row.
    const size_t surplus = (Isa::kGroup - part.channels + stride - 1) / stride;
    const size_t whole_end = width - at_most<Isa>(surplus, width);
    const uint8_t* rows[kTaps];
#pragma GCC unroll 4
    for (size_t tap = 0; tap < kTaps; ++tap) {
      rows[tap] = first_row + tap < call.height ? call.rows[first_row + tap] : nullptr;
    }
    for (size_t i = 0; i < part.pixels; ++i, words += kPixelBytes) {
      const size_t x = static_cast<size_t>(part.first) + i;
      Ints bytes[4] = {};
#pragma GCC unroll 4
      for (size_t tap = 0; tap < kTaps; ++tap) {
        Ints& levels = bytes[tap * Isa::kElementBytes];
        levels = padding;
        if (x < width && rows[tap] != nullptr) {
          const uint8_t* from = rows[tap] + x * stride + part.channel;
          levels =
              Isa::scatter(x < whole_end ? Isa::load(from) : Isa::load_first(from, part.channels));
        }
      }
      Isa::interleave(bytes);
#pragma GCC unroll 4
      for (size_t v = 0; v < 4; ++v) {
        Isa::store(words + v * sizeof(Ints), bytes[v]);
      }
    }
  }

  /// Computes whole tiles, whose surplus pixels read whatever the scratch holds. A `Stride` of 0
  /// stands for the call's.
  template <size_t Stride>
  static void multiply_words(const int8::DepthwiseCall& call, const Words inside,
                             size_t plane_bytes, const std::byte* weights, size_t pixels,
                             size_t channels, int32_t* sums) {
    const size_t step = (Stride != 0 ? Stride : call.stride) * kPixelBytes;
    for (size_t lane = 0; lane < channels; lane += Isa::kLanes) {
      const size_t offset = lane * int8::kWordBytes;
      const Ints start = sum_padding(call, inside, weights + offset);
      for (size_t pixel = 0; pixel < pixels; pixel += int8::kDepthwiseTile) {
        Ints tile[int8::kDepthwiseTile];
#pragma GCC unroll 8
        for (Ints& sum : tile) {
          sum = start;
        }
        const std::byte* weight = weights + inside.begin * call.kernel_width * kPixelBytes + offset;
        const std::byte* plane = call.scratch + inside.begin * plane_bytes + pixel * step + offset;
        for (size_t word = inside.begin; word < inside.end; ++word, plane += plane_bytes) {
          const std::byte* x = plane;
          for (size_t tap = 0; tap < call.kernel_width; ++tap, weight += kPixelBytes) {
            const Ints factor = Isa::load(weight);
#pragma GCC unroll 8
            for (size_t i = 0; i < int8::kDepthwiseTile; ++i) {
              Isa::accumulate(tile[i], Isa::load(x + i * step), factor);
            }
            x += call.dilation * kPixelBytes;
          }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < int8::kDepthwiseTile; ++i) {
          Isa::store(sums + (pixel + i) * Isa::kGroup + lane, tile[i]);
        }
      }
    }
  }
};

}  // namespace tenon::cpu::x86

// The 3x3 depthwise convolution for dot products. A word holds one column of a window, and the
// weights and the columns that the next window shares stay in registers.
#pragma once

#include "depthwise.hpp"

namespace tenon::cpu::arm {

template <typename Isa>
class SlidingDepthwise {
 public:
  /// Hands other windows and finishes to SpreadDepthwise.
  static void run(const int8::DepthwiseCall& call) {
    const int8::Finish& finish = *call.finish;
    if (call.height != 3 || call.kernel_width != 3 || call.dilation != 1 || call.stride > 2 ||
        !finish.is_small || finish.residual != nullptr) {
      SpreadDepthwise<Isa>::run(call);
      return;
    }
    const SlidingDepthwise kernel(call);
    call.stride == 1 ? kernel.multiply<1>() : kernel.multiply<2>();
  }

 private:
  using Ints = typename Isa::Ints;
  using Finisher = RegisterFinish<Isa>;
  using Column = Ints[4];
  static constexpr size_t kGroup = Isa::kGroup;

  explicit SlidingDepthwise(const int8::DepthwiseCall& call)
      : call_(call), finisher_(*call.finish) {
    vst1q_u8(padding_, vdupq_n_u8(static_cast<uint8_t>(call.finish->x_zero)));
  }

  template <size_t Stride>
  void multiply() const {
    const size_t whole = call_.channels / kGroup * kGroup;
    is_bare<Isa>(call_.finish->rounding) ? groups<Stride, true, false>(0, whole)
                                         : groups<Stride, false, false>(0, whole);
    if (whole != call_.channels) {
      groups<Stride, false, true>(whole, call_.channels);
    }
  }

  template <size_t Stride, bool IsBare, bool IsRagged>
  [[gnu::noinline]] void groups(size_t begin, size_t end) const {
    const int8::Finish& finish = *call_.finish;
    const size_t stride = finish.stride;
    const float32x4_t whole = finisher_.whole();
    for (size_t channel = begin; channel < end; channel += kGroup) {
      Ints starts[4];
#pragma GCC unroll 4
      for (size_t v = 0; v < 4; ++v) {
        starts[v] = Finisher::start(finish.column_sums + channel + v * Isa::kLanes,
                                    finish.x_zero - Isa::kLevelShift);
      }
      Isa::publish(starts);
      Column weights[3];
      const std::byte* packed = call_.weights + channel * 3 * int8::kWordBytes;
      Isa::template load_all<0>(packed, weights[0]);
      Isa::template load_all<4>(packed, weights[1]);
      Isa::template load_all<8>(packed, weights[2]);

      ColumnWalk<Isa, 3, IsRagged> walk(call_, 0, call_.first, channel, padding_);
      const float* const scales = finish.scales + channel;
      const float* const biases = finish.biases + channel;
      uint8_t* y = static_cast<uint8_t*>(finish.y) + channel;
      size_t left = call_.pixels;

      // Leaves the window's last column in `first`, and says whether more windows follow.
      const auto compute = [&](Column& first, Column& second) TENON_INLINE {
        Ints sums[4];
        Isa::load_all(starts, sums);
        Isa::accumulate(sums, first, weights[0]);
        if constexpr (Stride == 2) {
          walk.take(second);
        }
        Isa::accumulate(sums, second, weights[1]);
        walk.take(first);
        Isa::accumulate(sums, first, weights[2]);
        for_each_constant<2>([&](auto pair) TENON_INLINE {
          constexpr size_t kFirst = 2 * decltype(pair)::kValue;
          Ints factors[2];
          Isa::template load_all<kFirst>(scales, factors);
          Finisher::template round<true, kFirst>(sums, factors, biases, whole);
        });
        const auto levels =
            Ints(finisher_.template narrowing<IsBare>().template apply<IsBare>(sums));
        IsRagged ? Isa::store_first(y, levels, end - channel) : Isa::store(y, levels);
        y += stride;
        return --left != 0;
      };
      Column even;
      Column odd;
      walk.take(even);
      if constexpr (Stride == 1) {
        walk.take(odd);
      }
      while (compute(even, odd) && (Stride == 2 || compute(odd, even))) {
      }
    }
  }

  const int8::DepthwiseCall& call_;
  Finisher finisher_;
  uint8_t padding_[kGroup];
};

}  // namespace tenon::cpu::arm

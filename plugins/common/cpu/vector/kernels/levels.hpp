// Kernels on uint8 levels. Those that change scale do so in float registers.
#pragma once

#include "convert.hpp"

namespace tenon::cpu::vector::TENON_ISA {

inline constexpr hn::ScalableTag<uint8_t> kBytes;
inline constexpr size_t kByteLanes = hn::MaxLanes(kBytes);

HWY_INLINE Integers load_levels(const uint8_t* from, Whole /*lanes*/) {
  return hn::PromoteTo(kIntegers, hn::LoadU(Narrow<uint8_t>{}, from));
}

HWY_INLINE Integers load_levels(const uint8_t* from, Partial lanes) {
  uint8_t copy[kLanes] = {};
  __builtin_memcpy(copy, from, lanes.count);
  return load_levels(copy, Whole{});
}

template <typename Access>
HWY_INLINE Floats load_reals(const uint8_t* from, Access lanes) {
  return hn::ConvertTo(kFloats, load_levels(from, lanes));
}

template <typename Access>
HWY_INLINE Floats load_reals(const float* from, Access lanes) {
  return lanes.load(from);
}

/// Stores saturate(round(steps) + zero_point).
HWY_INLINE void store_levels(Floats steps, float zero_point, uint8_t* to, Whole /*lanes*/) {
  // Floats of this size are whole numbers, which their lowest bits hold.
  const Floats whole = splat(0x1.8p23F);
  const Floats bounded = hn::Min(hn::Max(steps, splat(-zero_point)), splat(255 - zero_point));
  const Floats levels = (bounded + whole) + splat(zero_point);
  const hn::ScalableTag<uint32_t> words;
  hn::StoreU(hn::TruncateTo(Narrow<uint8_t>{}, hn::BitCast(words, levels)), Narrow<uint8_t>{}, to);
}

HWY_INLINE void store_levels(Floats steps, float zero_point, uint8_t* to, Partial lanes) {
  uint8_t copy[kLanes];
  store_levels(steps, zero_point, copy, Whole{});
  __builtin_memcpy(to, copy, lanes.count);
}

HWY_INLINE const uint8_t* levels_at(const Operand& operand, size_t row) {
  return static_cast<const uint8_t*>(operand.data) + row * operand.row_stride;
}

HWY_FLATTEN inline bool look_up(const ElementwisePass& given) {
  const ElementwisePass pass = given;
  const auto* table = static_cast<const uint8_t*>(pass.parameters);
  for (size_t row = 0; row < pass.rows; ++row) {
    const uint8_t* x = levels_at(pass.a, row);
    uint8_t* y = static_cast<uint8_t*>(pass.y) + row * pass.y_stride;
#if HWY_ARCH_ARM
    size_t i = look_up_sixteens(table, x, y, pass.columns);
#else
    size_t i = 0;
    for (; i + kByteLanes <= pass.columns; i += kByteLanes) {
      // Each sixteenth of the table answers for the indices that stay below 128 with 112 added.
      auto indices = hn::LoadU(kBytes, x + i);
      auto found = hn::Zero(kBytes);
      HWY_UNROLL(16)
      for (size_t part = 0; part < 256; part += 16) {
        found = found | hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, table + part),
                                                hn::SaturatedAdd(indices, hn::Set(kBytes, 112)));
        indices = indices - hn::Set(kBytes, 16);
      }
      hn::StoreU(found, kBytes, y + i);
    }
#endif
    for (; i < pass.columns; ++i) {
      y[i] = table[x[i]];
    }
  }
  return true;
}

HWY_FLATTEN inline bool combine(const ElementwisePass& given) {
  const ElementwisePass pass = given;
  const Combination how = *static_cast<const Combination*>(pass.parameters);
  for (size_t row = 0; row < pass.rows; ++row) {
    uint8_t* y = static_cast<uint8_t*>(pass.y) + row * pass.y_stride;
    size_t done = 0;
#if HWY_ARCH_ARM
    done = combine_sixteens(levels_at(pass.a, row), levels_at(pass.b, row), y, pass.columns, how);
#endif
    for_each_vector(done, pass.columns, [&](size_t i, auto lanes) {
      const Floats a = load_reals(levels_at(pass.a, row) + i, lanes) - splat(how.a_zero);
      const Floats b = load_reals(levels_at(pass.b, row) + i, lanes) - splat(how.b_zero);
      const Floats steps = how.multiplies
                               ? a * b * splat(how.a_scale)
                               : hn::MulAdd(a, splat(how.a_scale), b * splat(how.b_scale));
      store_levels(steps, how.zero_point, y + i, lanes);
    });
  }
  return true;
}

/// Calls visit(tap) with the address of each tap of a window, for one of its channels.
template <typename Visit>
HWY_INLINE void for_each_tap(const PoolPass& pass, const Window& column, size_t channel,
                             const Visit& visit) {
  const uint8_t* x = static_cast<const uint8_t*>(pass.x) + pass.depth.offset + pass.height.offset +
                     column.offset + channel;
  for (size_t d = 0; d < pass.depth.taps; ++d) {
    for (size_t h = 0; h < pass.height.taps; ++h) {
      const uint8_t* tap = x + d * pass.depth_step + h * pass.height_step;
      for (size_t w = 0; w < column.taps; ++w, tap += pass.column_step) {
        visit(tap);
      }
    }
  }
}

/// For `Count` channels or more. The last vectors overlap those before them.
template <size_t Count, size_t Vectors = 1>
HWY_INLINE void max_pool_vectors(const PoolPass& pass) {
  const hn::CappedTag<uint8_t, Count> tag;
  for (size_t pixel = 0; pixel < pass.column_count; ++pixel) {
    for (size_t next = 0; next < pass.channels; next += Vectors * Count) {
      const size_t channel = smaller(next, pass.channels - Vectors * Count);
      auto first = hn::Zero(tag);
      auto last = hn::Zero(tag);
      for_each_tap(pass, pass.columns[pixel], channel, [&](const uint8_t* tap) {
        first = hn::Max(first, hn::LoadU(tag, tap));
        last = hn::Max(last, hn::LoadU(tag, tap + (Vectors - 1) * Count));
      });
      uint8_t* y = static_cast<uint8_t*>(pass.y) + pixel * pass.channels + channel;
      hn::StoreU(first, tag, y);
      hn::StoreU(last, tag, y + (Vectors - 1) * Count);
    }
  }
}

HWY_FLATTEN inline void max_pool_levels(const PoolPass& given) {
  const PoolPass pass = given;
  if (pass.channels >= 2 * kByteLanes) {
    max_pool_vectors<kByteLanes, 2>(pass);
  } else if (pass.channels >= kByteLanes) {
    max_pool_vectors<kByteLanes>(pass);
  } else if (pass.channels >= 16) {
    max_pool_vectors<16>(pass);
  } else if (pass.channels >= 4) {
    max_pool_vectors<4>(pass);
  } else {
    max_pool_vectors<1>(pass);
  }
}

HWY_FLATTEN inline void average_pool_levels(const PoolPass& given) {
  const PoolPass pass = given;
  const float row_divisor =
      static_cast<float>(pass.depth.divisor) * static_cast<float>(pass.height.divisor);
  for (size_t pixel = 0; pixel < pass.column_count; ++pixel) {
    const Window column = pass.columns[pixel];
    const auto taps = static_cast<int32_t>(pass.depth.taps * pass.height.taps * column.taps);
    const Floats divisor = splat(taps != 0 ? row_divisor * static_cast<float>(column.divisor) : 1);
    const Integers start = hn::Set(kIntegers, -taps * static_cast<int32_t>(pass.levels.input_zero));
    uint8_t* y = static_cast<uint8_t*>(pass.y) + pixel * pass.channels;
    for_each_vector(0, pass.channels, [&](size_t channel, auto lanes) {
      Integers sum = start;
      for_each_tap(pass, column, channel,
                   [&](const uint8_t* tap) { sum = sum + load_levels(tap, lanes); });
      store_levels(hn::ConvertTo(kFloats, sum) / divisor * splat(pass.levels.scale),
                   pass.levels.zero_point, y + channel, lanes);
    });
  }
}

template <typename From, typename To>
HWY_INLINE void blend_between(const BlendPass pass, const Requantization levels) {
  const Floats zero = splat(sizeof(From) == 1 ? levels.input_zero : 0);
  for (size_t i = 0; i < pass.count; ++i) {
    To* y = static_cast<To*>(pass.y) + i * pass.inner;
    for_each_vector(0, pass.inner, [&](size_t j, auto lanes) {
      Floats sum = splat(0);
      for (size_t t = i * pass.taps; t < (i + 1) * pass.taps; ++t) {
        const Floats tap =
            load_reals(static_cast<const From*>(pass.x) + pass.offsets[t] + j, lanes);
        sum = hn::MulAdd(splat(pass.weights[t]), tap - zero, sum);
      }
      if constexpr (sizeof(To) == 1) {
        store_levels(sum * splat(levels.scale), levels.zero_point, y + j, lanes);
      } else {
        lanes.store(sum, y + j);
      }
    });
  }
}

HWY_FLATTEN inline void blend_levels(const BlendPass& pass, const BlendTypes& types) {
  if (!types.reads_levels) {
    blend_between<float, uint8_t>(pass, types.levels);
  } else if (types.writes_levels) {
    blend_between<uint8_t, uint8_t>(pass, types.levels);
  } else {
    blend_between<uint8_t, float>(pass, types.levels);
  }
}

}  // namespace tenon::cpu::vector::TENON_ISA

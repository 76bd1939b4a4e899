// From the exact sums of an 8-bit product to its step's result; see gpu::SumEnding.
#include "level_epilogue.cl"

// For gpu::ZeroPoint. The zero point of a channel is x, plus element y * channel of the tensor.
#define ZERO_PARAMETERS(name) TENSOR_PARAMETERS(name), int2 name##_terms
#define LOAD_ZERO(name) load_zeros(TENSOR(name), name##_terms, 0, 1).x
#define LOAD_ZEROS(name, channel, count) load_zeros(TENSOR(name), name##_terms, channel, count)

INLINE int4 load_zeros(Tensor zeros, int2 terms, int channel, int count) {
  if (zeros.type == 0) {
    return (int4)(terms.x);
  }
  return terms.x + load_levels(zeros, channel * terms.y, terms.y, count);
}

// `scaling` holds each channel's factor, and from `rounding.x` on its bias. If `rounding.y`, they
// give steps from the zero point `rounding.z`, among the levels from `rounding.w` up.
#define ENDING_PARAMETERS TENSOR_PARAMETERS(scaling), int4 rounding, LEVEL_PARAMETERS

// For `count` sums of the channels from `channel` on. Use it once in a kernel.
#define FINISH_SUMS(sums, channel, index, count)                                          \
  if (TENSOR(output).type == INT32) {                                                     \
    store_sums(TENSOR(output), index, count, sums);                                       \
  } else {                                                                                \
    FINISH_LEVELS(rescale(sums, TENSOR(scaling), rounding, channel, count), index, count); \
  }

INLINE void store_sums(Tensor output, int index, int count, int4 sums) {
  if (count == 4 && (index & 3) == 0) {
    ELEMENTS(int4, output)[index >> 2] = sums;
    return;
  }
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    ELEMENTS(int, output)[index + i] = sums.x;
    sums = sums.yzwx;
  }
}

INLINE float4 rescale(int4 sums, Tensor scaling, int4 rounding, int channel, int count) {
  if (scaling.type == 0) {
    return convert_float4(sums);
  }
  scaling.type = FLOAT32;
  // This is fused, as on the CPU, wherever the device can. Elsewhere fma would be emulated.
  const float4 x = convert_float4(sums) * load_reals(scaling, channel, count) +
                   load_reals(scaling, rounding.x + channel, count);
  const float4 bounds = convert_float4(rounding);
  return rounding.y ? nearest_levels(x, bounds.zzzz, bounds.w, bounds.w + 255.0f) : x;
}

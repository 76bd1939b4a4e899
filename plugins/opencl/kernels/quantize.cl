#include "rounding.cl"
#include "walk.cl"

// `step` is 1, or 0 for an operand that is repeated.
INLINE float4 load_real_run(Tensor tensor, int index, int step, int count) {
  return step == 0 ? (float4)(load_real(tensor, index)) : load_reals(tensor, index, count);
}

INLINE int4 load_integer_run(Tensor tensor, int index, int step, int count) {
  int4 values = 0;
#pragma unroll 1
  for (int i = step == 0 ? 0 : count - 1; i >= 0; --i) {
    values = (int4)((int)load_integer(tensor, index + i), values.xyz);
  }
  return step == 0 ? values.xxxx : values;
}

INLINE void store_levels(Tensor y, int index, int count, int4 levels) {
  if (width_of(y.type) == 1 && count == 4 && (index & 3) == 0) {
    ELEMENTS(uchar4, y)[index >> 2] = convert_uchar4(levels & 255);
    return;
  }
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    store_integer(y, index + i, levels.x);
    levels = levels.yzwx;
  }
}

// Quantizes a float `x`, and dequantizes any other. A work-item takes four elements along the
// walk's innermost axis.
__kernel void convert_levels(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(scale),
                             TENSOR_PARAMETERS(zero), TENSOR_PARAMETERS(y), int items, int8 extents,
                             int8 x_strides, int8 scale_strides, int8 zero_strides) {
  const int item = get_global_id(0);
  if (item >= items) {
    return;
  }
  const int quads = (extents.s0 + 3) / 4;
  const int column = item % quads * 4;
  const int count = min(extents.s0 - column, 4);
  const int index = item / quads * extents.s0 + column;
  const int3 steps = (int3)(x_strides.s0, scale_strides.s0, zero_strides.s0);
  const int3 places = locate(index, extents, x_strides, scale_strides, zero_strides);

  const Tensor x = TENSOR(x);
  const Tensor y = TENSOR(y);
  const float4 scales = load_real_run(TENSOR(scale), places.y, steps.y, count);
  const int4 zeros = load_integer_run(TENSOR(zero), places.z, steps.z, count);
  if (is_real(x.type)) {
    const float span = width_of(y.type) == 1 ? 256.0f : 65536.0f;
    const float lowest = y.type == INT8 || y.type == INT16 ? -0.5f * span : 0.0f;
    const float4 quotients = count_steps(load_real_run(x, places.x, steps.x, count), scales);
    const float4 levels =
        nearest_levels(quotients, convert_float4(zeros), lowest, lowest + span - 1.0f);
    store_levels(y, index, count, convert_int4(levels));
  } else {
    const int4 levels = load_integer_run(x, places.x, steps.x, count);
    // A difference of two int32 may not fit in one.
    const float4 distances = convert_float4(abs_diff(levels, zeros));
    store_reals(y, index, count, (levels < zeros ? -distances : distances) * scales);
  }
}

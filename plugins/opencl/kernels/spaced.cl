// Access to up to four floats that are `stride` elements apart.
#include "tensor.cl"

// `values` in the first `count` places, and `padding` after them.
INLINE float4 keep_first(float4 values, int count, float padding) {
  return (int4)(0, 1, 2, 3) < count ? values : (float4)(padding);
}

// `count` is at least 1. No load waits for another, whatever the alignment.
INLINE float4 load_spaced(Tensor tensor, int index, int stride, int count, float padding) {
  const bool is_whole = stride == 1 && count >= 4 && (index & 3) == 0;
  const int4 at = index + min((int4)(0, 1, 2, 3), (int4)(count - 1)) * stride;
  float4 values;
  if (tensor.type == FLOAT32) {
    const __global float* x = ELEMENTS(float, tensor);
    if (is_whole) {
      return ELEMENTS(float4, tensor)[index >> 2];
    }
    values = (float4)(x[at.x], x[at.y], x[at.z], x[at.w]);
  } else if (is_whole && tensor.type == FLOAT16) {
    return vloada_half4(index >> 2, ELEMENTS(half, tensor));
  } else {
    const __global ushort* x = ELEMENTS(ushort, tensor);
    const ushort4 bits = (ushort4)(x[at.x], x[at.y], x[at.z], x[at.w]);
    values = tensor.type == FLOAT16 ? vloada_half4(0, (const __private half*)&bits)
                                    : as_float4(convert_uint4(bits) << 16);
  }
  return keep_first(values, count, padding);
}

INLINE void store_spaced(Tensor tensor, int index, int stride, int count, float4 values) {
  count = min(count, 4);
  const int run = stride == 1 ? count : 1;
#pragma unroll 1
  for (int i = 0; i < count; i += run) {
    store_reals(tensor, index + i * stride, run, values);
    values = values.yzwx;
  }
}

INLINE float sum_of(float4 x) {
  return (x.x + x.y) + (x.z + x.w);
}

// The kernel round `map_function`, which the file that includes this one defines.
#include "epilogue.cl"
#include "functions.cl"
#include "walk.cl"

INLINE float4 map_function(int function, float4 a, float4 b, float4 c);

INLINE float load_as_real(Tensor x, int index) {
  if (is_real(x.type)) {
    return load_real(x, index);
  }
  const long value = load_integer(x, index);
  return x.type == UINT64 ? (float)(ulong)value : (float)value;
}

// `stride` is 1, or 0 to repeat an element.
INLINE float4 load_operand(Tensor x, int index, int stride, int count) {
  if (x.type == 0) {
    return 0.0f;
  }
  if (stride != 0 && is_real(x.type)) {
    return load_reals(x, index, count);
  }
  float4 values = 0.0f;
#pragma unroll 1
  for (int i = (count - 1) * stride; i >= 0; --i) {
    values = (float4)(load_as_real(x, index + i), values.xyz);
  }
  return stride == 0 ? values.xxxx : values;
}

// A work-item takes up to `run` elements, which lie along the innermost axis.
__kernel void map_reals(TENSOR_PARAMETERS(a), TENSOR_PARAMETERS(b), TENSOR_PARAMETERS(c),
                        int function, int total, int run, int8 extents, int8 a_strides,
                        int8 b_strides, int8 c_strides, EPILOGUE_PARAMETERS) {
  const int index = run * get_global_id(0);
  if (index >= total) {
    return;
  }
  const int count = min(total - index, run);
  const int3 at = locate(index, extents, a_strides, b_strides, c_strides);
  const float4 y = map_function(function, load_operand(TENSOR(a), at.x, a_strides.s0, count),
                                load_operand(TENSOR(b), at.y, b_strides.s0, count),
                                load_operand(TENSOR(c), at.z, c_strides.s0, count));
  FINISH(y, index, count);
}

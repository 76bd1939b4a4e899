// The two float operands of a product or convolution, `a` and `b`, read four elements at a time.
// Needs A_TYPE, B_TYPE and IMAGES. With HALF_MATH both are float16, and stay so.
#include "tensor.cl"

#define FOR_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

#if HALF_MATH
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half Real;
typedef half4 Real4;

// NVIDIA's compiler has half arithmetic, but no convert_ functions for it.
INLINE half4 to_halves(float4 x) {
  return (half4)((half)x.x, (half)x.y, (half)x.z, (half)x.w);
}

INLINE float4 to_floats(half4 x) {
  return (float4)((float)x.x, (float)x.y, (float)x.z, (float)x.w);
}

#define TO_REALS to_halves
#else
typedef float Real;
typedef float4 Real4;
#define TO_REALS
#endif

#if IMAGES

#define OPERAND_PARAMETERS \
  __read_only image1d_buffer_t a, int a_first, __read_only image1d_buffer_t b, int b_first
#define LOAD_A(vector) TO_REALS(read_imagef(a, a_first + (vector)))
#define LOAD_B(vector) TO_REALS(read_imagef(b, b_first + (vector)))

#else

#define OPERAND_PARAMETERS TENSOR_PARAMETERS(a), TENSOR_PARAMETERS(b)
#define LOAD_A(vector) load_vector(TENSOR(a), A_TYPE, vector)
#define LOAD_B(vector) load_vector(TENSOR(b), B_TYPE, vector)

INLINE Real4 load_vector(Tensor tensor, int type, int vector) {
#if HALF_MATH
  return ELEMENTS(half4, tensor)[vector];
#else
  tensor.type = type;
  return load_reals(tensor, 4 * vector, 4);
#endif
}

#endif

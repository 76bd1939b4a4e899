// Sums of four products of bytes. Needs DOT, a gpu::DotProduct.
//
// Both factors are signed, except for Qualcomm's instruction, which has no such form. For that both
// are unsigned, and add_dots raises the weights by WEIGHT_EXCESS.
#include "tensor.cl"

#define DOT_KHRONOS 1
#define DOT_ARM 2
#define DOT_QUALCOMM 3
#define DOT_NVIDIA 4

#define ACTIVATION_TYPE (DOT == DOT_QUALCOMM ? UINT8 : INT8)
#define WEIGHT_EXCESS (DOT == DOT_QUALCOMM ? 128u : 0u)
#define ONES 0x01010101u

#if DOT == DOT_KHRONOS && !defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#error "the driver does not offer cl_khr_integer_dot_product to this version of OpenCL C"
#elif DOT == DOT_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#ifdef cl_arm_integer_dot_product_accumulate_int8
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#endif
#elif DOT == DOT_QUALCOMM
#pragma OPENCL EXTENSION cl_qcom_dot_product8 : enable
#endif

// Sums are unsigned so that they may wrap. Qualcomm's saturate.
INLINE uint add_dot(uint sum, uint activations, uint weights) {
#if DOT == DOT_KHRONOS
  return sum + (uint)dot_4x8packed_ss_int(activations, weights);
#elif DOT == DOT_ARM && defined(cl_arm_integer_dot_product_accumulate_int8)
  return (uint)arm_dot_acc(as_char4(activations), as_char4(weights), (int)sum);
#elif DOT == DOT_ARM
  return sum + (uint)arm_dot(as_char4(activations), as_char4(weights));
#elif DOT == DOT_QUALCOMM
  return (uint)qcom_udot8_acc(activations, weights, (int)sum);
#elif DOT == DOT_NVIDIA
  uint total;
  __asm__("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(total) : "r"(activations), "r"(weights), "r"(sum));
  return total;
#else
  const int4 a = convert_int4(as_char4(activations));
  const int4 b = convert_int4(as_char4(weights));
  return sum + (uint)mad24(a.x, b.x, mad24(a.y, b.y, mad24(a.z, b.z, mul24(a.w, b.w))));
#endif
}

// The same for four columns of signed weights.
INLINE uint4 add_dots(uint4 sums, uint activations, uint4 weights) {
#if DOT == 0
  // Across the columns, so that a device with vector registers fills them.
  const int4 a = convert_int4(as_char4(activations));
  int4 products = mul24((int4)(a.x), as_int4(weights << 24) >> 24);
  products = mad24((int4)(a.y), as_int4(weights << 16) >> 24, products);
  products = mad24((int4)(a.z), as_int4(weights << 8) >> 24, products);
  return sums + as_uint4(mad24((int4)(a.w), as_int4(weights) >> 24, products));
#else
  weights ^= WEIGHT_EXCESS * ONES;
  return (uint4)(add_dot(sums.x, activations, weights.x), add_dot(sums.y, activations, weights.y),
                 add_dot(sums.z, activations, weights.z), add_dot(sums.w, activations, weights.w));
#endif
}

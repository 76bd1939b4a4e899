// Tensors of floats or of levels, the 8-bit integers of quantized tensors. Levels are whole floats
// here.
#ifndef LEVELS_GLSL
#define LEVELS_GLSL

#include "reals.glsl"

// The bytes of a word, the lowest first.
ivec4 unpack_levels(uint word, int type) {
  const uvec4 raised = uvec4(word) << uvec4(24, 16, 8, 0);
  return type == INT8 ? ivec4(raised) >> 24 : ivec4(raised >> 24);
}

int load_level(Tensor tensor, int index) {
  return unpack_levels(load_bits(tensor, index), type_of(tensor)).x;
}

// `count` of them, from 1 to 4, that are `stride` apart. Zeros follow them.
ivec4 load_levels(Tensor tensor, int index, int stride, int count) {
  ivec4 levels = ivec4(0);
  if (stride == 1 && is_vector(index, count)) {
    levels = unpack_levels(load_word(tensor, index >> 2), type_of(tensor));
  } else {
    [[dont_unroll]] for (int i = count - 1; i >= 0; --i) {
      levels = ivec4(load_level(tensor, index + i * stride), levels.xyz);
    }
  }
  return levels;
}

vec4 load_numbers(Tensor tensor, int index, int count) {
  return is_real(type_of(tensor)) ? load_reals(tensor, index, count)
                                  : vec4(load_levels(tensor, index, 1, count));
}

void store_numbers(int index, int count, vec4 values) {
  const uvec4 bits = is_real(OUTPUT_TYPE) ? output_bits(values) : uvec4(ivec4(values));
  store_spaced_bits(index, 1, count, bits);
}

vec4 nearest_levels(vec4 steps, vec4 zero, float lowest, float highest) {
  return mix(clamp(roundEven(steps) + zero, lowest, highest), zero, is_nan(steps));
}

// Rounds and saturates if the output has levels.
void store_nearest(int index, int count, vec4 values) {
  const float lowest = OUTPUT_TYPE == INT8 ? -128.0 : 0.0;
  if (!is_real(OUTPUT_TYPE)) {
    values = nearest_levels(values, vec4(0), lowest, lowest + 255.0);
  }
  store_numbers(index, count, values);
}

// The correctly rounded quotient, if it and the operands are normal numbers. Vulkan promises no
// fused multiply-add with which to correct a quotient, so this is a long division.
float exact_quotient(float x, float y) {
  const uvec2 bits = floatBitsToUint(vec2(x, y));
  const uvec2 significands = (bits & 0x7FFFFFu) | 0x800000u;
  const uint is_smaller = significands.x < significands.y ? 1u : 0u;
  uint rest = significands.x << is_smaller;
  uint quotient = 0;
  [[dont_unroll]] for (int i = 0; i < 25; ++i) {
    const uint digit = rest >= significands.y ? 1u : 0u;
    quotient = 2 * quotient + digit;
    rest = 2 * (rest - digit * significands.y);
  }
  // No quotient of two floats is halfway between two others.
  const uint signs_and_exponents = (bits.x & 0xFF800000u) - (bits.y & 0xFF800000u);
  return uintBitsToFloat(signs_and_exponents + ((126u - is_smaller) << 23) + (quotient + 1) / 2);
}

// x / scale. A device's quotient may be 2.5 units in the last place off, which matters near a tie.
vec4 count_steps(vec4 x, vec4 scale) {
  vec4 steps = x / scale;
  const vec4 from_tie = 0.5 - abs(steps - roundEven(steps));
  const bvec4 is_close = lessThan(from_tie, min(abs(steps), 65536.0) / 2097152.0);
  if (any(is_close)) {
    vec4 exact = steps;
    [[dont_unroll]] for (int i = 0; i < 4; ++i) {
      exact = vec4(exact.yzw, exact_quotient(x.x, scale.x));
      x = x.yzwx;
      scale = scale.yzwx;
    }
    steps = keep_nans(steps, mix(steps, exact, is_close));
  }
  return steps;
}

#endif

// Elements of the three float types.
#ifndef REALS_GLSL
#define REALS_GLSL

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NAN uintBitsToFloat(0x7FC00000u)

// Vulkan lets a compiler assume that there is no NaN, and min and max may return either operand.
// So these look at the bits.
bool is_nan(float x) {
  return (floatBitsToUint(x) & 0x7FFFFFFFu) > 0x7F800000u;
}

bvec4 is_nan(vec4 x) {
  return greaterThan(floatBitsToUint(x) & 0x7FFFFFFFu, uvec4(0x7F800000u));
}

bool is_finite(float x) {
  return (floatBitsToUint(x) & 0x7FFFFFFFu) < 0x7F800000u;
}

// `y`, except where `x` is NaN.
vec4 keep_nans(vec4 x, vec4 y) {
  return mix(y, x, is_nan(x));
}

// The greater of two, or the one that is not NaN.
float max_number(float a, float b) {
  return is_nan(a) ? b : is_nan(b) ? a : max(a, b);
}

vec4 max_number(vec4 a, vec4 b) {
  return mix(mix(max(a, b), a, is_nan(b)), b, is_nan(a));
}

float with_sign_of(float size, float x) {
  const uint sign_bit = floatBitsToUint(x) & 0x80000000u;
  return uintBitsToFloat((floatBitsToUint(size) & 0x7FFFFFFFu) | sign_bit);
}

float sum_of(vec4 x) {
  return (x.x + x.y) + (x.z + x.w);
}

// Rounds to nearest even, where packHalf2x16 may truncate.
uvec4 half_bits(vec4 x) {
  const uvec4 bits = floatBitsToUint(x);
  const uvec4 size = bits & 0x7FFFFFFFu;
  const uint least_normal = 0x38800000u;
  const uvec4 normal = min((size - 0x38000000u + 0xFFFu + ((size >> 13) & 1u)) >> 13, 0x7C00u);
  const uvec4 tiny = uvec4(roundEven(uintBitsToFloat(min(size, least_normal)) * 16777216.0));
  const uvec4 number = mix(normal, tiny, lessThan(size, uvec4(least_normal)));
  return mix(number, uvec4(0x7E00u), is_nan(x)) | ((bits >> 16) & 0x8000u);
}

uvec4 bfloat_bits(vec4 x) {
  const uvec4 bits = floatBitsToUint(x);
  return mix((bits + 0x7FFFu + ((bits >> 16) & 1u)) >> 16, uvec4(0x7FC0u), is_nan(x));
}

// As the output stores them.
uvec4 output_bits(vec4 x) {
  return OUTPUT_TYPE == FLOAT32   ? floatBitsToUint(x)
         : OUTPUT_TYPE == FLOAT16 ? half_bits(x)
                                  : bfloat_bits(x);
}

float real_of(uint bits, int type) {
  return type == FLOAT16 ? unpackHalf2x16(bits).x
                         : uintBitsToFloat(type == FLOAT32 ? bits : bits << 16);
}

float load_real(Tensor tensor, int index) {
  return real_of(load_bits(tensor, index), type_of(tensor));
}

void store_real(int index, float value) {
  store_bits(index, output_bits(vec4(value)).x);
}

// Elements 4 * `vector` and the three after it.
vec4 load_vector(Tensor tensor, int vector) {
  if (type_of(tensor) == FLOAT32) {
    return uintBitsToFloat(load_quad(tensor, vector));
  }
  const uvec2 bits = load_pair(tensor, vector);
  return type_of(tensor) == FLOAT16
             ? vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y))
             : uintBitsToFloat((bits.xxyy << uvec4(16, 0, 16, 0)) & 0xFFFF0000u);
}

// Up to four elements that are `stride` apart, and `padding` after the first `count`.
vec4 load_spaced(Tensor tensor, int index, int stride, int count, float padding) {
  vec4 values = vec4(padding);
  if (stride == 1 && is_vector(index, count)) {
    values = load_vector(tensor, index >> 2);
  } else {
    [[dont_unroll]] for (int i = min(count, 4) - 1; i >= 0; --i) {
      values = vec4(load_real(tensor, index + i * stride), values.xyz);
    }
  }
  return values;
}

vec4 load_reals(Tensor tensor, int index, int count) {
  return load_spaced(tensor, index, 1, count, 0.0);
}

// Up to four elements of any type that has up to 4 bytes.
void store_spaced_bits(int index, int stride, int count, uvec4 bits) {
  if (stride != 1 || !is_vector(index, count)) {
    [[dont_unroll]] for (int i = 0; i < min(count, 4); ++i) {
      store_bits(index + i * stride, bits.x);
      bits = bits.yzwx;
    }
  } else if (width_of(OUTPUT_TYPE) == 4) {
    output_quads[index >> 2] = bits;
  } else if (width_of(OUTPUT_TYPE) == 2) {
    output_pairs[index >> 2] = (bits.xz & 0xFFFFu) | (bits.yw << 16);
  } else {
    const uvec4 bytes = (bits & 255u) << uvec4(0, 8, 16, 24);
    output_words[index >> 2] = bytes.x | bytes.y | bytes.z | bytes.w;
  }
}

void store_spaced(int index, int stride, int count, vec4 values) {
  store_spaced_bits(index, stride, count, output_bits(values));
}

void store_reals(int index, int count, vec4 values) {
  store_spaced(index, 1, count, values);
}

#endif

// Interprets a gpu::LevelEpilogue. Call it from one place in a kernel: it is long. Levels pass
// through it as whole floats.
#include "epilogue.cl"
#include "rounding.cl"

#define WITH_SELF 64
#define ROUNDS 256

// Each word of `codes` has ten bits for each of three stages. A stage is the input's zero point and
// scale, two constants, and the result's zero point, scale and lowest level.
#define LEVEL_PARAMETERS                                                                   \
  TENSOR_PARAMETERS(output), uint2 codes, float8 stage0, float8 stage1, float8 stage2,     \
      float8 stage3, float8 stage4, float8 stage5, TENSOR_PARAMETERS(side0), int4 map0,    \
      TENSOR_PARAMETERS(side1), int4 map1, TENSOR_PARAMETERS(side2), int4 map2

// As FINISH.
#define FINISH_LEVELS(values, index, count)                                                        \
  finish_levels(values, index, count, TENSOR(output), codes, stage0, stage1, stage2, stage3,       \
                stage4, stage5, TENSOR(side0), map0, TENSOR(side1), map1, TENSOR(side2), map2)

INLINE int load_level(Tensor tensor, int index) {
  const uchar bits = tensor.data[index];
  return tensor.type == INT8 ? (int)as_char(bits) : (int)bits;
}

// `count` int8 or uint8 elements, from 1 to 4, `step` apart. Zeros follow them.
INLINE int4 load_levels(Tensor tensor, int index, int step, int count) {
  if (count == 4 && step == 1 && (index & 3) == 0) {
    const uchar4 bits = ELEMENTS(uchar4, tensor)[index >> 2];
    return tensor.type == INT8 ? convert_int4(as_char4(bits)) : convert_int4(bits);
  }
  int4 levels = 0;
#pragma unroll 1
  for (int i = count - 1; i >= 0; --i) {
    levels = (int4)(load_level(tensor, index + i * step), levels.xyz);
  }
  return levels;
}

// These three are for floats or levels.
INLINE float4 load_numbers(Tensor tensor, int index, int count) {
  return is_real(tensor.type) ? load_reals(tensor, index, count)
                              : convert_float4(load_levels(tensor, index, 1, count));
}

INLINE float4 load_mapped(Tensor side, int4 map, int index, int count) {
  if (map.x == 0 || (map.z == 1 && ((index | map.w) & 3) == 0)) {
    return load_numbers(side, map_index(map, index), count);
  }
  float4 values = 0.0f;
#pragma unroll 1
  for (int i = count - 1; i >= 0; --i) {
    const int place = map_index(map, index + i);
    const float value = is_real(side.type) ? load_real(side, place) : load_level(side, place);
    values = (float4)(value, values.xyz);
  }
  return values;
}

INLINE void store_numbers(Tensor tensor, int index, int count, float4 values) {
  if (is_real(tensor.type)) {
    store_reals(tensor, index, count, values);
    return;
  }
  uchar4 bits = convert_uchar4(convert_int4(values) & 255);
  if (count == 4 && (index & 3) == 0) {
    ELEMENTS(uchar4, tensor)[index >> 2] = bits;
    return;
  }
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    tensor.data[index + i] = bits.x;
    bits = bits.yzwx;
  }
}

INLINE void finish_levels(float4 x, int index, int count, Tensor output, uint2 codes,
                          float8 stage0, float8 stage1, float8 stage2, float8 stage3, float8 stage4,
                          float8 stage5, Tensor side0, int4 map0, Tensor side1, int4 map1,
                          Tensor side2, int4 map2) {
  float8 stage = stage0;
  ulong queue = (ulong)codes.y << 30 | codes.x;
#pragma unroll 1
  for (int i = 0; (uint)queue != 0; ++i, queue >>= 10) {
    // A queue of stages would take 48 registers.
    if (i != 0) {
      stage = i == 1 ? stage1 : i == 2 ? stage2 : i == 3 ? stage3 : i == 4 ? stage4 : stage5;
    }
    const int code = (int)queue;
    float4 y = x;
    if (code & WITH_SIDE) {
      y = load_mapped(side0, map0, index, count);
      side0 = side1;
      map0 = map1;
      side1 = side2;
      map1 = map2;
    }
    y = code & (WITH_SIDE | WITH_SELF) ? (y - stage.s2) * stage.s3 : (float4)(stage.s2);
    x = apply(low_bits(code, 63), (x - stage.s0) * stage.s1, y, stage.s23);
    if (code & ROUNDS) {
      x = nearest_levels(count_steps(x, stage.s5), stage.s4, stage.s6, stage.s6 + 255.0f);
    }
  }
  store_numbers(output, index, count, x);
}

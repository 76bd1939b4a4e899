// Interprets a gpu::Epilogue. Call `finish` from one place in a kernel: it is long.
//
// Operations, constants and side operands are queues whose heads are used and dropped, since
// indexing them by a variable would move them out of registers.
#include "tensor.cl"

enum {
  RELU = 1,
  CLIP,
  LEAKY_RELU,
  SIGMOID,
  HARD_SIGMOID,
  HARD_SWISH,
  SILU,
  GELU_ERF,
  GELU_TANH,
  TANH,
  ABS,
  NEG,
  TO_HALF,
  TO_FLOAT,
  EXP,
  SQRT,
  ADD,
  SUB,
  SUB_FROM,
  MAX,
  MIN,
  MUL,
  PRELU,
  DIV,
  DIV_INTO,
};
#define WITH_CONSTANT 64
#define WITH_SIDE 128

#define EPILOGUE_PARAMETERS                                                                      \
  TENSOR_PARAMETERS(output), uint2 codes, float8 constants, TENSOR_PARAMETERS(side0), int4 map0, \
      TENSOR_PARAMETERS(side1), int4 map1, TENSOR_PARAMETERS(side2), int4 map2

// Applies the epilogue to `count` (1 to 4) results from the row-major `index` on, and stores them.
#define FINISH(values, index, count)                                                       \
  finish(values, index, count, TENSOR(output), codes, constants, TENSOR(side0), map0, \
         TENSOR(side1), map1, TENSOR(side2), map2)

INLINE int map_index(int4 map, int index) {
  if (map.x == 0) {
    return index;
  }
  const uint inner = (map.z == 1 ? (uint)index : (uint)index / map.z) % map.w;
  return map.y == 0 ? inner : (uint)index / map.x * map.y + inner;
}

INLINE float4 load_side(Tensor side, int4 map, int index, int count) {
  if (map.x == 0 || (map.z == 1 && ((index | map.w) & 3) == 0)) {
    return load_reals(side, map_index(map, index), count);
  }
  float4 values = 0.0f;
#pragma unroll 1
  for (int i = count - 1; i >= 0; --i) {
    values = (float4)(load_real(side, map_index(map, index + i)), values.xyz);
  }
  return values;
}

// NaN stays NaN, which min and max do not promise.
INLINE float4 clip(float4 x, float low, float high) {
  x = x < low ? (float4)(low) : x;
  return x > high ? (float4)(high) : x;
}

INLINE float4 sigmoid(float4 x) {
  return 1.0f / (1.0f + exp(-x));
}

INLINE float4 round_to_half(float4 x) {
  ushort4 bits;
  vstorea_half4_rte(x, 0, (__private half*)&bits);
  return vloada_half4(0, (__private half*)&bits);
}

// `y` is the other operand or the slope. `pair` is for CLIP and HARD_SIGMOID.
INLINE float4 apply(int function, float4 x, float4 y, float2 pair) {
  switch (function) {
    case RELU:
      x = x < 0.0f ? (float4)(0.0f) : x;
      break;
    case CLIP:
      x = clip(x, pair.x, pair.y);
      break;
    case LEAKY_RELU:
    case PRELU:
      x = x < 0.0f ? x * y : x;
      break;
    case HARD_SIGMOID:
      x = clip(x * pair.x + pair.y, 0.0f, 1.0f);
      break;
    case HARD_SWISH:
      x *= clip(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
      break;
    case SIGMOID:
    case SILU:
    case GELU_TANH:
      // (1 + tanh(u)) / 2 is sigmoid(2 u).
      y = sigmoid(function == GELU_TANH ? 1.5957691216f * (x + 0.044715f * x * x * x) : x);
      x = function == SIGMOID ? y : x * y;
      break;
    case GELU_ERF:
      x = 0.5f * x * (1.0f + erf(x * M_SQRT1_2_F));
      break;
    case TANH:
      x = tanh(x);
      break;
    case ABS:
      x = fabs(x);
      break;
    case NEG:
      x = -x;
      break;
    case TO_HALF:
      x = round_to_half(x);
      break;
    case EXP:
      x = exp(x);
      break;
    case SQRT:
      x = sqrt(x);
      break;
    case ADD:
      x += y;
      break;
    case SUB:
      x -= y;
      break;
    case SUB_FROM:
      x = y - x;
      break;
    case MAX:
      x = (x > y) | isnan(x) ? x : y;
      break;
    case MIN:
      x = (x < y) | isnan(x) ? x : y;
      break;
    case MUL:
      x *= y;
      break;
    case DIV:
    case DIV_INTO:
      x = (function == DIV ? x : y) / (function == DIV ? y : x);
      break;
  }
  return x;
}

INLINE void finish(float4 x, int index, int count, Tensor output, uint2 codes, float8 constants,
                   Tensor side0, int4 map0, Tensor side1, int4 map1, Tensor side2, int4 map2) {
#pragma unroll 1
  for (ulong queue = upsample(codes.y, codes.x); (uint)queue != 0; queue >>= 8) {
    const uint code = (uint)queue;
    const int function = low_bits(code, 63);
    const float2 pair = constants.s01;
    float4 y = x;
    if (code & WITH_SIDE) {
      y = load_side(side0, map0, index, count);
      side0 = side1;
      map0 = map1;
      side1 = side2;
      map1 = map2;
    } else if ((code & WITH_CONSTANT) || function == LEAKY_RELU) {
      y = constants.s0;
      constants = constants.s12345670;
    } else if (function == CLIP || function == HARD_SIGMOID) {
      constants = constants.s23456701;
    }
    x = apply(function, x, y, pair);
  }
  store_reals(output, index, count, x);
}

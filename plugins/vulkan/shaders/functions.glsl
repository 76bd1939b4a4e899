// The functions that epilogues apply.
#ifndef FUNCTIONS_GLSL
#define FUNCTIONS_GLSL

#include "reals.glsl"

// The values of gpu::Function.
const int RELU = 1, CLIP = 2, LEAKY_RELU = 3, SIGMOID = 4, HARD_SIGMOID = 5, HARD_SWISH = 6;
const int SILU = 7, GELU_ERF = 8, GELU_TANH = 9, TANH = 10, ABS = 11, NEG = 12, TO_HALF = 13;
const int TO_FLOAT = 14, EXP = 15, SQRT = 16, ADD = 17, SUB = 18, SUB_FROM = 19, MAX = 20;
const int MIN = 21, MUL = 22, PRELU = 23, DIV = 24, DIV_INTO = 25;

vec4 clip(vec4 x, float low, float high) {
  return keep_nans(x, min(max(x, low), high));
}

vec4 hard_swish(vec4 x) {
  return x * clamp(x * (1.0 / 6.0) + 0.5, 0.0, 1.0);
}

// Some devices' exp makes a number of NaN.
vec4 exponential(vec4 x) {
  return keep_nans(x, exp(x));
}

// Division is defined only for divisors up to 2^126, so the exponent is never positive.
vec4 sigmoid(vec4 x) {
  const vec4 small = exp(-abs(x));
  return keep_nans(x, mix(vec4(1.0), small, lessThan(x, vec4(0.0))) / (1.0 + small));
}

// 1 - erf(x) for x >= 0, to within 2e-7: a least-squares fit.
vec4 erf_complement(vec4 x) {
  const vec4 t = 1.0 / (1.0 + 0.5 * min(x, 16.0));
  vec4 sum = 0.271738537 - 0.0378622154 * t;
  sum = (sum * t - 0.727438414) * t + 0.793115829;
  sum = (sum * t - 0.218227032) * t + 0.375989152;
  sum = (sum * t + 0.258798231) * t + 0.283885948;
  return sum * t * exp(-x * x);
}

vec4 gelu(vec4 x) {
  const vec4 tail = 0.5 * erf_complement(abs(x) * 0.7071067812);
  return x * mix(1.0 - tail, tail, lessThan(x, vec4(0.0)));
}

// The built-in function may be a quotient of two infinities.
vec4 hyperbolic_tangent(vec4 x) {
  const vec4 small = exp(-2.0 * abs(x));
  const vec4 square = x * x;
  const vec4 series = x + x * square * ((-17.0 / 315.0 * square + 2.0 / 15.0) * square - 1.0 / 3.0);
  const vec4 quotient = sign(x) * (1.0 - small) / (1.0 + small);
  return keep_nans(x, mix(quotient, series, lessThan(square, vec4(0.03))));
}

vec4 square_root(vec4 x) {
  return mix(sqrt(x), vec4(NAN), lessThan(x, vec4(0.0)));
}

vec4 round_to_half(vec4 x) {
  const uvec4 bits = half_bits(x);
  return vec4(unpackHalf2x16(bits.x | (bits.y << 16)), unpackHalf2x16(bits.z | (bits.w << 16)));
}

// `y` is the other operand or the slope. `pair` is for CLIP and HARD_SIGMOID.
vec4 apply(int function, vec4 x, vec4 y, vec2 pair) {
  switch (function) {
    case RELU:
      return keep_nans(x, max(x, 0.0));
    case CLIP:
      return clip(x, pair.x, pair.y);
    case LEAKY_RELU:
    case PRELU:
      return mix(x, x * y, lessThan(x, vec4(0.0)));
    case SIGMOID:
      return sigmoid(x);
    case HARD_SIGMOID:
      return clip(x * pair.x + pair.y, 0.0, 1.0);
    case HARD_SWISH:
      return hard_swish(x);
    case SILU:
      return x * sigmoid(x);
    case GELU_ERF:
      return gelu(x);
    case GELU_TANH:
      // (1 + tanh(u)) / 2 is sigmoid(2 u).
      return x * sigmoid(1.5957691216 * (x + 0.044715 * x * x * x));
    case TANH:
      return hyperbolic_tangent(x);
    case ABS:
      return abs(x);
    case NEG:
      return -x;
    case TO_HALF:
      return round_to_half(x);
    case EXP:
      return exponential(x);
    case SQRT:
      return square_root(x);
    case ADD:
      return x + y;
    case SUB:
      return x - y;
    case SUB_FROM:
      return y - x;
    case MAX:
      return keep_nans(x, keep_nans(y, max(x, y)));
    case MIN:
      return keep_nans(x, keep_nans(y, min(x, y)));
    case MUL:
      return x * y;
    case DIV:
      return x / y;
    case DIV_INTO:
      return y / x;
    default:
      return x;
  }
}

#endif

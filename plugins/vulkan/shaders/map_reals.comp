#version 450
// Elementwise float functions with any broadcasting. A work-item takes up to RUN elements, which
// lie along the innermost axis.
#define INPUTS 6
#include "tensor.glsl"

const Tensor A = 0, B = 1, C = 2, FIRST_SIDE = 3;
const int RUN = MODE1;

ARGUMENTS {
  int total;
  WALK_ARGUMENTS(3);
  EPILOGUE_ARGUMENTS;
};

#include "angles.glsl"
#include "epilogue.glsl"
#include "logarithms.glsl"
#include "maps.glsl"
#include "walk.glsl"

float load_as_real(Tensor tensor, int index) {
  const int type = type_of(tensor);
  return is_real(type) ? load_real(tensor, index)
                       : real_of_wide(load_integer(tensor, index), type, false);
}

vec4 load_operand(Tensor tensor, int element, int count) {
  if (!is_present(tensor)) {
    return vec4(0.0);
  }
  const int index = locate(element, tensor);
  const int stride = inner_stride(tensor);
  if (stride != 0 && is_real(type_of(tensor)) && is_vector(index, count)) {
    return load_vector(tensor, index >> 2);
  }
  vec4 values = vec4(0.0);
  [[dont_unroll]] for (int i = (count - 1) * stride; i >= 0; --i) {
    values = vec4(load_as_real(tensor, index + i), values.xyz);
  }
  return stride == 0 ? values.xxxx : values;
}

float error_function(float x) {
  const float z = x * x;
  const float series = 1.0 + z * (-1.0 / 3.0 + z * (0.1 - z / 42.0));
  return z < 0.04 ? 1.1283791671 * x * series
                  : with_sign_of(1.0 - erf_complement(abs(x).xxxx).x, x);
}

// `a` is not NaN.
float map_number(float a) {
  switch (FUNCTION) {
    case MAP_LOG:
      return logarithm(a);
    case MAP_ERF:
      return error_function(a);
    case MAP_SIN:
    case MAP_COS:
    case MAP_TAN: {
      const vec2 pair = sine_and_cosine(a);
      return FUNCTION == MAP_SIN ? pair.x : FUNCTION == MAP_COS ? pair.y : pair.x / pair.y;
    }
    case MAP_ASIN:
      return arc_sine(a);
    case MAP_ACOS:
      return arc_cosine(a);
    case MAP_ATAN:
      return with_sign_of(angle_of(abs(a), 1.0), a);
    case MAP_SINH:
      return hyperbolic_sine(a);
    case MAP_COSH:
      return half_exp(a) + half_exp(-a);
    case MAP_ASINH:
      return inverse_sinh(a);
    case MAP_ACOSH:
      return inverse_cosh(a);
    case MAP_ATANH:
      return inverse_tanh(a);
    default:
      return max(a, 0.0) + log1p(exp(-abs(a)));
  }
}

float map_one(float a, float b) {
  if (FUNCTION == MAP_POW) {
    return power(a, b);
  }
  if (FUNCTION == MAP_MOD || FUNCTION == MAP_MOD_LIKE_DIVISOR) {
    const float rest = remainder_of(a, b);
    const bool flips = FUNCTION != MAP_MOD && rest != 0.0 && (rest < 0.0) != (b < 0.0);
    return flips ? rest + b : rest;
  }
  return is_nan(a) ? a : map_number(a);
}

vec4 map(vec4 a, vec4 b, vec4 c) {
  switch (FUNCTION) {
    case MAP_CAST:
      return a;
    case MAP_SIGN:
      return keep_nans(a, sign(a));
    case MAP_FLOOR:
      return floor(a);
    case MAP_CEIL:
      return ceil(a);
    case MAP_ROUND:
      return roundEven(a);
    case MAP_SQUARE:
      return a * a;
    case MAP_ADD:
      return a + b;
    case MAP_SUB:
      return a - b;
    case MAP_MUL:
      return a * b;
    case MAP_DIV:
      return a / b;
    case MAP_MAX:
    case MAP_MIN:
    case MAP_PRELU:
      return apply(FUNCTION == MAP_MAX ? MAX : FUNCTION == MAP_MIN ? MIN : PRELU, a, b, vec2(0.0));
    case MAP_WHERE:
      return mix(b, c, equal(a, vec4(0.0)));
    default:
      // A loop, since the compiler would otherwise make four copies of the function.
      [[dont_unroll]] for (int i = 0; i < 4; ++i) {
        a = vec4(a.yzw, map_one(a.x, b.x));
        b = b.yzwx;
      }
      return a;
  }
}

void main() {
  const int index = RUN * global_index();
  if (index < total) {
    const int count = RUN == 1 ? 1 : min(total - index, RUN);
    const vec4 a = load_operand(A, index, count);
    finish(map(a, load_operand(B, index, count), load_operand(C, index, count)), index, count);
  }
}

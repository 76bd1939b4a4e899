// The float functions that are slow to compile and that few models use.
#include "map_reals.cl"

INLINE float map_one(int function, float a, float b) {
  switch (function) {
    case MAP_POW:
      return pow(a, b);
    case MAP_LOG:
      return log(a);
    case MAP_ERF:
      return erf(a);
    case MAP_SIN:
      return sin(a);
    case MAP_COS:
      return cos(a);
    case MAP_TAN:
      return tan(a);
    case MAP_ASIN:
      return asin(a);
    case MAP_ACOS:
      return acos(a);
    case MAP_ATAN:
      return atan(a);
    case MAP_SINH:
      return sinh(a);
    case MAP_COSH:
      return cosh(a);
    case MAP_ASINH:
      return asinh(a);
    case MAP_ACOSH:
      return acosh(a);
    case MAP_ATANH:
      return atanh(a);
    case MAP_SOFTPLUS:
      return (a > 0.0f ? a : 0.0f) + log1p(exp(-fabs(a)));
    default: {
      const float rest = fmod(a, b);
      const bool flips = function == MAP_MOD_LIKE_DIVISOR && rest != 0 && (rest < 0) != (b < 0);
      return flips ? rest + b : rest;
    }
  }
}

// A loop, since a GPU's compiler would otherwise make four copies of every function.
INLINE float4 map_function(int function, float4 a, float4 b, float4 c) {
#pragma unroll 1
  for (int i = 0; i < 4; ++i) {
    a = (float4)(a.yzw, map_one(function, a.x, b.x));
    b = b.yzwx;
  }
  return a;
}

// The float functions that are quick to compile.
#include "map_reals.cl"

INLINE float4 map_function(int function, float4 a, float4 b, float4 c) {
  switch (function) {
    case MAP_SIGN:
      return (a < 0.0f) | (a > 0.0f) ? copysign((float4)(1.0f), a) : a;
    case MAP_FLOOR:
      return floor(a);
    case MAP_CEIL:
      return ceil(a);
    case MAP_ROUND:
      return rint(a);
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
      return (a < b) | isnan(b) ? b : a;
    case MAP_MIN:
      return (b < a) | isnan(b) ? b : a;
    case MAP_PRELU:
      return a < 0.0f ? a * b : a;
    case MAP_WHERE:
      return a != 0.0f ? b : c;
    default:
      return a;
  }
}

// Elementwise functions with no float arithmetic: those of integers and bool, comparisons and
// conversions. Integers are widened to 64 bits, and wrap when they are stored.
#include "functions.cl"
#include "walk.cl"

INLINE bool is_less(long a, long b, int type) {
  return type == UINT64 ? (ulong)a < (ulong)b : a < b;
}

INLINE long negate(long a) {
  return -(ulong)a;
}

INLINE ulong magnitude(long a, int type) {
  return is_less(a, 0, type) ? negate(a) : a;
}

INLINE long divide(int function, long a, long b, int type) {
  const bool signs_differ = is_less(a, 0, type) != is_less(b, 0, type);
  const ulong size = magnitude(a, type) / magnitude(b, type);
  const ulong quotient = signs_differ ? -size : size;
  const ulong rest = a - quotient * b;
  if (function == MAP_DIV) {
    return quotient;
  }
  return function == MAP_MOD_LIKE_DIVISOR && signs_differ && rest != 0 ? rest + b : rest;
}

INLINE long power(long a, long b, int type) {
  if (is_less(b, 0, type) && a != 1 && a != -1) {
    return 0;
  }
  ulong result = 1;
  ulong base = a;
#pragma unroll 1
  for (ulong bits = b; bits != 0; bits >>= 1) {
    result *= (bits & 1) != 0 ? base : 1;
    base *= base;
  }
  return result;
}

INLINE long apply(int function, long a, long b, int type) {
  const bool is_negative = is_less(a, 0, type);
  switch (function) {
    case MAP_ABS:
      return magnitude(a, type);
    case MAP_NEG:
      return negate(a);
    case MAP_SIGN:
      return is_negative ? -1 : a != 0;
    case MAP_RELU:
      return is_negative ? 0 : a;
    case MAP_NOT:
      return type == BOOL ? a ^ 1 : ~a;
    case MAP_ADD:
      return (ulong)a + b;
    case MAP_SUB:
      return (ulong)a - b;
    case MAP_MUL:
      return (ulong)a * b;
    case MAP_PRELU:
      return is_negative ? (ulong)a * b : a;
    case MAP_POW:
      return power(a, b, type);
    case MAP_MAX:
      return is_less(a, b, type) ? b : a;
    case MAP_MIN:
      return is_less(a, b, type) ? a : b;
    case MAP_AND:
      return a & b;
    case MAP_OR:
      return a | b;
    case MAP_XOR:
      return a ^ b;
    case MAP_SHIFT_LEFT:
      return (ulong)b < 64 ? (ulong)a << b : 0;
    case MAP_SHIFT_RIGHT: {
      const ulong fill = is_negative ? ~0UL : 0;
      return (ulong)b < 64 ? ((a ^ fill) >> b) ^ fill : fill;
    }
    case MAP_EQUAL:
      return a == b;
    case MAP_LESS:
      return is_less(a, b, type);
    case MAP_LESS_OR_EQUAL:
      return !is_less(b, a, type);
    default:
      return divide(function, a, b, type);
  }
}

// Rounds toward zero and saturates.
INLINE long real_to_integer(float x, int type) {
  if (type == BOOL) {
    return (as_uint(x) << 1) != 0;
  }
  const bool is_signed = type < UINT8;
  const int bits = 8 * width_of(type) - is_signed;
  const ulong highest = ~0UL >> (64 - bits);
  const float limit = as_float((127 + bits) << 23);
  if (x >= limit) {
    return highest;
  }
  if (x >= 0.0f) {
    return (ulong)x;
  }
  if (!is_signed || isnan(x)) {
    return 0;
  }
  return x <= -limit ? ~highest : (long)x;
}

// Keeps 24 bits, and sets the last if any was lost. Rounding that to a shorter float type gives
// what rounding the integer directly would.
INLINE float round_to_odd(long x, int type) {
  const ulong size = magnitude(x, type);
  const int shift = max(40 - (int)clz(size), 0);
  const uint kept = (uint)(size >> shift) | (size >> shift << shift != size);
  const float result = (float)kept * as_float((127 + shift) << 23);
  return is_less(x, 0, type) ? -result : result;
}

// Only Iota makes float32 here, of an index.
INLINE void store_converted(Tensor y, int index, long value, int type) {
  if (is_real(y.type)) {
    store_real(y, index, y.type == FLOAT32 ? (float)(int)value : round_to_odd(value, type));
  } else {
    store_integer(y, index, y.type == BOOL ? value != 0 : value);
  }
}

INLINE long load_bits(Tensor x, int index, int width) {
  if (!is_real(x.type)) {
    return load_integer(x, index);
  }
  // A float32 value may be stored as float16.
  return width == 4 ? as_uint(load_real(x, index)) : ELEMENTS(ushort, x)[index];
}

__kernel void exact(TENSOR_PARAMETERS(a), TENSOR_PARAMETERS(b), TENSOR_PARAMETERS(c), int function,
                    int total, int8 extents, int8 a_strides, int8 b_strides, int8 c_strides,
                    TENSOR_PARAMETERS(y), STATUS_PARAMETERS) {
  const int index = get_global_id(0);
  if (index >= total) {
    return;
  }
  const int3 at = locate(index, extents, a_strides, b_strides, c_strides);
  const Tensor a = TENSOR(a);
  const Tensor b = TENSOR(b);
  const Tensor y = TENSOR(y);
  if (function == MAP_BIT_CAST) {
    store_integer(y, index, load_bits(a, at.x, width_of(y.type)));
    return;
  }
  long result;
  if (function == MAP_IOTA) {
    result = index;
  } else if (is_real(a.type)) {
    const float left = load_real(a, at.x);
    if (is_real(y.type)) {
      store_real(y, index, left);
      return;
    }
    if (function == MAP_CAST) {
      result = real_to_integer(left, y.type);
    } else {
      const float right = load_real(b, at.y);
      result = (function != MAP_EQUAL && left < right) || (function != MAP_LESS && left == right);
    }
  } else {
    result = load_integer(a, at.x);
    const long right = b.type != 0 ? load_integer(b, at.y) : 0;
    if (right == 0 &&
        (function == MAP_DIV || function == MAP_MOD || function == MAP_MOD_LIKE_DIVISOR)) {
      FAIL();
      return;
    }
    if (function == MAP_WHERE) {
      result = result != 0 ? right : load_integer(TENSOR(c), at.z);
    } else if (function != MAP_CAST) {
      result = apply(function, result, right, a.type);
    }
  }
  store_converted(y, index, result, a.type);
}

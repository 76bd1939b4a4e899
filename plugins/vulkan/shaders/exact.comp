#version 450
// Elementwise functions with no float arithmetic: those of integers and bool, comparisons and
// conversions.
#define INPUTS 3
#include "tensor.glsl"

const Tensor A = 0, B = 1, C = 2;

ARGUMENTS {
  int total;
  WALK_ARGUMENTS(3);
};
STATUS;

#include "integers.glsl"
#include "maps.glsl"
#include "reals.glsl"
#include "walk.glsl"

const int TYPE = INPUT_TYPES & 15;

Wide quotient_or_remainder(Wide a, Wide b) {
  if (b == ZERO) {
    has_failed = 1;
    return ZERO;
  }
  const Wide quotient = divide(a, b, TYPE);
  const Wide rest = add(a, negate(multiply(quotient, b)));
  const bool flips = FUNCTION == MAP_MOD_LIKE_DIVISOR && rest != ZERO &&
                     is_negative(a, TYPE) != is_negative(b, TYPE);
  return FUNCTION == MAP_DIV ? quotient : flips ? add(rest, b) : rest;
}

Wide power(Wide base, Wide exponent) {
  if (is_negative(exponent, TYPE) && magnitude(base, TYPE) != ONE) {
    return ZERO;
  }
  Wide result = ONE;
  [[dont_unroll]] for (; exponent != ZERO; exponent = shift_right(exponent, 1)) {
    result = (exponent.x & 1) != 0 ? multiply(result, base) : result;
    base = multiply(base, base);
  }
  return result;
}

Wide map_integers(Wide a, Wide b, Wide c) {
  const bool is_below_zero = is_negative(a, TYPE);
  const Wide fill = is_below_zero ? ~ZERO : ZERO;
  const bool is_short_shift = b.y == 0 && b.x < 64;
  switch (FUNCTION) {
    case MAP_CAST:
      return a;
    case MAP_WHERE:
      return a != ZERO ? b : c;
    case MAP_ABS:
      return magnitude(a, TYPE);
    case MAP_NEG:
      return negate(a);
    case MAP_SIGN:
      return fill | widen(a != ZERO);
    case MAP_RELU:
      return a & ~fill;
    case MAP_NOT:
      return TYPE == BOOL ? a ^ ONE : ~a;
    case MAP_ADD:
      return add(a, b);
    case MAP_SUB:
      return add(a, negate(b));
    case MAP_MUL:
      return multiply(a, b);
    case MAP_PRELU:
      return is_below_zero ? multiply(a, b) : a;
    case MAP_POW:
      return power(a, b);
    case MAP_MAX:
      return is_less(a, b, TYPE) ? b : a;
    case MAP_MIN:
      return is_less(a, b, TYPE) ? a : b;
    case MAP_AND:
      return a & b;
    case MAP_OR:
      return a | b;
    case MAP_XOR:
      return a ^ b;
    case MAP_SHIFT_LEFT:
      return is_short_shift ? shift_left(a, int(b.x)) : ZERO;
    case MAP_SHIFT_RIGHT:
      return is_short_shift ? shift_right(a ^ fill, int(b.x)) ^ fill : fill;
    case MAP_EQUAL:
      return widen(a == b);
    case MAP_LESS:
      return widen(is_less(a, b, TYPE));
    case MAP_LESS_OR_EQUAL:
      return widen(!is_less(b, a, TYPE));
    default:
      return quotient_or_remainder(a, b);
  }
}

// Rounds toward zero and saturates.
Wide real_to_integer(float x) {
  const uint bits = floatBitsToUint(x);
  if (OUTPUT_TYPE == BOOL) {
    return widen(bits << 1 != 0);
  }
  const bool is_below_zero = int(bits) < 0;
  const int exponent = int(bitfieldExtract(bits, 23, 8)) - 127;
  if (is_nan(x) || exponent < 0 || (is_below_zero && !is_signed(OUTPUT_TYPE))) {
    return ZERO;
  }
  const int room = 8 * width_of(OUTPUT_TYPE) - int(is_signed(OUTPUT_TYPE));
  if (exponent >= room) {
    const Wide highest = shift_right(~ZERO, 64 - room);
    return is_below_zero ? ~highest : highest;
  }
  const Wide size = shift_right(Wide(0, (bits << 8) | 0x80000000u), 63 - exponent);
  return is_below_zero ? negate(size) : size;
}

bool compare(float a, float b) {
  const bool holds = FUNCTION == MAP_EQUAL ? a == b : FUNCTION == MAP_LESS ? a < b : a <= b;
  return holds && !is_nan(a) && !is_nan(b);
}

Wide load_operand(Tensor tensor, int element) {
  return is_present(tensor) ? load_integer(tensor, locate(element, tensor)) : ZERO;
}

void store_converted(int index, Wide value, int type) {
  if (is_real(OUTPUT_TYPE)) {
    store_real(index, real_of_wide(value, type, OUTPUT_TYPE != FLOAT32));
  } else {
    store_integer(index, OUTPUT_TYPE == BOOL ? widen(value != ZERO) : value);
  }
}

void main() {
  const int index = global_index();
  if (index >= total) {
    return;
  }
  const Wide a = load_operand(A, index);
  const Wide b = load_operand(B, index);
  const float real = real_of(a.x, TYPE);
  if (FUNCTION == MAP_IOTA) {
    store_converted(index, widen(index), INT32);
  } else if (FUNCTION == MAP_BIT_CAST) {
    // A float32 value may be stored as float16.
    const bool is_narrowed = width_of(TYPE) != width_of(OUTPUT_TYPE);
    store_integer(index, is_narrowed ? Wide(floatBitsToUint(real), 0) : a);
  } else if (!is_real(TYPE)) {
    store_converted(index, map_integers(a, b, load_operand(C, index)), TYPE);
  } else if (is_real(OUTPUT_TYPE)) {
    store_real(index, real);
  } else if (FUNCTION == MAP_CAST) {
    store_integer(index, real_to_integer(real));
  } else {
    store_integer(index, widen(compare(real, real_of(b.x, type_of(B)))));
  }
}

// The reductions of scatters and of Cumulate, in the output's type. A number is a Wide that holds
// an integer, or the bits of a float32.
#include "functions.glsl"
#include "integers.glsl"

const int REPLACE = 0, SUM = 1, PRODUCT = 2, GREATEST = 3, LEAST = 4;
const int HOW = MODE0;

Wide number_of(float x) {
  return Wide(floatBitsToUint(x), 0);
}

Wide load_number(Tensor tensor, int index) {
  return is_real(OUTPUT_TYPE) ? number_of(load_real(tensor, index)) : load_integer(tensor, index);
}

void store_number(int index, Wide value) {
  if (is_real(OUTPUT_TYPE)) {
    store_real(index, uintBitsToFloat(value.x));
  } else {
    store_integer(index, OUTPUT_TYPE == BOOL ? widen(value != ZERO) : value);
  }
}

Wide combine(Wide a, Wide b) {
  if (is_real(OUTPUT_TYPE)) {
    const int function = HOW == SUM ? ADD : HOW == PRODUCT ? MUL : HOW == GREATEST ? MAX : MIN;
    const vec2 reals = uintBitsToFloat(uvec2(a.x, b.x));
    return number_of(apply(function, reals.xxxx, reals.yyyy, vec2(0.0)).x);
  }
  if (HOW <= PRODUCT) {
    return HOW == SUM ? add(a, b) : multiply(a, b);
  }
  return is_less(a, b, OUTPUT_TYPE) == (HOW == GREATEST) ? b : a;
}

// The first element of one of the lines along the middle axis of [outer, line_length, stride].
int line_start(int line) {
  return line / stride * line_length * stride + line % stride;
}

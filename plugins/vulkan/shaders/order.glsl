#include "integers.glsl"
#include "reals.glsl"

// A signed number that sorts as the element does, or the other way round if `reverses`. Both zeros
// are equal, and NaN is greatest either way.
Wide load_rank(Tensor tensor, int index, bool reverses) {
  Wide rank;
  if (is_real(type_of(tensor))) {
    const float x = load_real(tensor, index);
    if (is_nan(x)) {
      return ~SIGN_BIT;
    }
    const int size = floatBitsToInt(x) & 0x7FFFFFFF;
    rank = widen(floatBitsToInt(x) < 0 ? -size : size);
  } else {
    rank = load_integer(tensor, index) ^ (type_of(tensor) == UINT64 ? SIGN_BIT : ZERO);
  }
  return reverses ? ~rank : rank;
}

// The reductions of scatters and of Cumulate, for any type. A Number holds an integer, or the bits
// of a float32.
#include "tensor.cl"

enum { REPLACE, SUM, PRODUCT, GREATEST, LEAST };

typedef long Number;

INLINE Number load_number(Tensor x, int index) {
  return is_real(x.type) ? as_uint(load_real(x, index)) : load_integer(x, index);
}

INLINE void store_number(Tensor y, int index, Number value) {
  if (is_real(y.type)) {
    store_real(y, index, as_float((uint)value));
  } else {
    store_integer(y, index, y.type == BOOL ? value != 0 : value);
  }
}

// `how` is not REPLACE.
INLINE Number combine(int how, Number a, Number b, int type) {
  if (is_real(type)) {
    const float x = as_float((uint)a);
    const float y = as_float((uint)b);
    if (how <= PRODUCT) {
      return as_uint(how == SUM ? x + y : x * y);
    }
    return isnan(y) || (how == GREATEST ? x < y : y < x) ? b : a;
  }
  if (how <= PRODUCT) {
    return how == SUM ? (ulong)a + b : (ulong)a * b;
  }
  const bool is_less = type == UINT64 ? (ulong)a < (ulong)b : a < b;
  return is_less == (how == GREATEST) ? b : a;
}

// The first element of one of the lines along the middle axis of [outer, length, stride].
INLINE int line_start(int line, int length, int stride) {
  return line / stride * length * stride + line % stride;
}

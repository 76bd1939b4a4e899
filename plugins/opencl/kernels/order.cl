#include "tensor.cl"

// A number that sorts as the element does, or the other way round if `reverses`. Both zeros are
// equal, and NaN is greatest either way.
INLINE long load_rank(Tensor tensor, int index, bool reverses) {
  long rank;
  if (is_real(tensor.type)) {
    const int bits = as_int(load_real(tensor, index));
    const int magnitude = bits & INT_MAX;
    if (magnitude > as_int(INFINITY)) {
      return LONG_MAX;
    }
    rank = bits < 0 ? -magnitude : magnitude;
  } else {
    rank = load_integer(tensor, index) ^ (tensor.type == UINT64 ? LONG_MIN : 0);
  }
  return reverses ? ~rank : rank;
}

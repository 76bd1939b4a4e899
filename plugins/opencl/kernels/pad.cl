#include "walk.cl"

enum { CONSTANT, EDGE, WRAP, REFLECT };

// The coordinate inside that one outside stands for.
INLINE int fold(int coordinate, int extent, int mode) {
  if (mode == EDGE || extent == 1) {
    return clamp(coordinate, 0, extent - 1);
  }
  // Unsigned, since twice an extent may not fit in an int.
  const uint period = mode == WRAP ? extent : 2u * (extent - 1);
  const uint phase = abs(coordinate) % period;
  if (mode == WRAP) {
    return coordinate < 0 && phase != 0 ? period - phase : phase;
  }
  return min(phase, period - phase);
}

// A work-item writes `run` elements. The lists of axes begin with the innermost and end with zeros.
__kernel void pad(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(fill), TENSOR_PARAMETERS(y), int total,
                  int run, int8 x_extents, int8 y_extents, int8 befores, int mode) {
  const int index = run * get_global_id(0);
  if (index >= total) {
    return;
  }
  uint rest = index;
  int source = 0;
  int stride = 1;
  bool is_filled = false;
#pragma unroll 1
  while (y_extents.s0 != 0) {
    const uint outer = rest / y_extents.s0;
    int coordinate = (int)(rest - outer * y_extents.s0) - befores.s0;
    if (coordinate < 0 || coordinate >= x_extents.s0) {
      is_filled = mode == CONSTANT;
      coordinate = is_filled ? 0 : fold(coordinate, x_extents.s0, mode);
    }
    source += coordinate * stride;
    stride *= x_extents.s0;
    rest = outer;
    NEXT_AXIS(x_extents);
    NEXT_AXIS(y_extents);
    NEXT_AXIS(befores);
  }
  if (!is_filled) {
    copy_run(TENSOR(y), index, TENSOR(x), source, run);
    return;
  }
#pragma unroll 1
  for (int i = 0; i < run; ++i) {
    if (TENSOR(fill).type == 0) {
      store_integer(TENSOR(y), index + i, 0);
    } else {
      copy_element(TENSOR(y), index + i, TENSOR(fill), 0);
    }
  }
}

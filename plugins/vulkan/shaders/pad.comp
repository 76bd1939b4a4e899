#version 450
// A work-item writes RUN elements.
#define INPUTS 2
#include "tensor.glsl"

const Tensor X = 0, FILL = 1;
const int RUN = MODE0;
const int WITH_FILL = 0, EDGE = 1, WRAP = 2, REFLECT = 3;

// The lists of axes begin with the innermost and end with zeros.
ARGUMENTS {
  int total;
  ivec4 x_extents[2];
  ivec4 y_extents[2];
  ivec4 befores[2];
  int mode;
};

#include "copying.glsl"

// The coordinate inside that one outside stands for.
int fold(int coordinate, int extent) {
  if (mode == EDGE || extent == 1) {
    return clamp(coordinate, 0, extent - 1);
  }
  // Unsigned, since twice an extent may not fit in an int.
  const uint period = mode == WRAP ? uint(extent) : 2u * (extent - 1);
  const uint phase = uint(abs(coordinate)) % period;
  if (mode == WRAP) {
    return int(coordinate < 0 && phase != 0 ? period - phase : phase);
  }
  return int(min(phase, period - phase));
}

void main() {
  const int index = RUN * global_index();
  if (index >= total) {
    return;
  }
  uint rest = index;
  int source = 0;
  int stride = 1;
  bool is_filled = false;
  [[dont_unroll]] for (int axis = 0; axis < 8 && NTH(y_extents, axis) != 0; ++axis) {
    const int extent = NTH(x_extents, axis);
    const uint outer = rest / NTH(y_extents, axis);
    int coordinate = int(rest - outer * NTH(y_extents, axis)) - NTH(befores, axis);
    if (coordinate < 0 || coordinate >= extent) {
      is_filled = mode == WITH_FILL;
      coordinate = is_filled ? 0 : fold(coordinate, extent);
    }
    source += coordinate * stride;
    stride *= extent;
    rest = outer;
  }
  if (!is_filled) {
    copy_run(index, X, source, RUN);
    return;
  }
  FOR_EACH(i, RUN) {
    if (is_present(FILL)) {
      copy_element(index + i, FILL, 0);
    } else {
      store_integer(index + i, ZERO);
    }
  }
}

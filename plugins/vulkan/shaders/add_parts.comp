#version 450
// Ends a product whose sums were split among groups.
#define INPUTS 4
#include "tensor.glsl"

const Tensor X = 0, FIRST_SIDE = 1;

ARGUMENTS {
  int total;
  int parts;
  EPILOGUE_ARGUMENTS;
};

#include "epilogue.glsl"

void main() {
  const int index = 4 * global_index();
  if (index >= total) {
    return;
  }
  const int count = min(total - index, 4);
  vec4 sum = vec4(0.0);
  if ((total & 3) == 0) {
    // The parts are an even number. Two loads are in flight at a time.
    for (int part = 0; part < parts; part += 2) {
      const int first = (part * total + index) >> 2;
      sum += load_vector(X, first) + load_vector(X, first + (total >> 2));
    }
  } else {
    for (int part = 0; part < parts; ++part) {
      sum += load_reals(X, part * total + index, count);
    }
  }
  finish(sum, index, count);
}

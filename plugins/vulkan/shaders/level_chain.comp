#version 450
// As chain.comp, where levels are read or written.
#define INPUTS 4
#include "tensor.glsl"

const Tensor X = 0, FIRST_SIDE = 1;

ARGUMENTS {
  int total;
  LEVEL_ARGUMENTS;
};

#include "level_epilogue.glsl"

void main() {
  const int index = 4 * global_index();
  if (index < total) {
    const int count = min(total - index, 4);
    finish_levels(load_numbers(X, index, count), index, count);
  }
}

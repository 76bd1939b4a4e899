#version 450
// Gives each element one more than the number of the last update that names it, whichever
// work-item comes first.
#define INPUTS 1
#include "tensor.glsl"

const Tensor INDICES = 0;

ARGUMENTS {
  int total;
  LOOKUP_ARGUMENTS;
};

#include "lookup.glsl"

void main() {
  const int index = global_index();
  const int place = index < total ? look_up(index) : -1;
  if (place >= 0) {
    atomicMax(output_words[place], uint(index) + 1);
  }
}

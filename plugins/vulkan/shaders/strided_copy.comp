#version 450
// A work-item writes RUN elements.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;
const int RUN = MODE0;

ARGUMENTS {
  int total;
  int first;
  WALK_ARGUMENTS(1);
};

#include "copying.glsl"
#include "walk.glsl"

void main() {
  const int index = RUN * global_index();
  if (index < total) {
    copy_run(index, X, first + locate(index, 0), RUN);
  }
}

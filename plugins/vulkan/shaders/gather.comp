#version 450
// A work-item writes RUN elements.
#define INPUTS 5
#include "tensor.glsl"

const Tensor X = 0, INDICES = 1, FIRST_SIDE = 2;
const int RUN = MODE0;

ARGUMENTS {
  int total;
  LOOKUP_ARGUMENTS;
  EPILOGUE_ARGUMENTS;
};

#include "copying.glsl"
#include "epilogue.glsl"
#include "lookup.glsl"

void main() {
  const int index = RUN * global_index();
  const int source = index < total ? look_up(index) : -1;
  if (source < 0) {
    return;
  }
  if (OPERATION_COUNT == 0) {
    copy_run(index, X, source, RUN);
  } else {
    finish(load_reals(X, source, RUN), index, RUN);
  }
}

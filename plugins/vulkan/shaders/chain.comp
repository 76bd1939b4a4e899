#version 450
// An epilogue over a tensor that is only loaded. A work-item takes four elements.
#define INPUTS 4
#include "tensor.glsl"

const Tensor X = 0, FIRST_SIDE = 1;

ARGUMENTS {
  int total;
  EPILOGUE_ARGUMENTS;
};

#include "epilogue.glsl"

void main() {
  const int index = 4 * global_index();
  if (index < total) {
    const int count = min(total - index, 4);
    finish(load_reals(X, index, count), index, count);
  }
}

#version 450
// Takes each element from the update that has claimed it, if any.
#define INPUTS 3
#include "tensor.glsl"

const Tensor CLAIMS = 0, X = 1, UPDATES = 2;

ARGUMENTS {
  int total;
};

#include "copying.glsl"

void main() {
  const int index = global_index();
  if (index >= total) {
    return;
  }
  const int claim = int(load_word(CLAIMS, index));
  if (claim == 0) {
    copy_element(index, X, index);
  } else {
    copy_element(index, UPDATES, claim - 1);
  }
}

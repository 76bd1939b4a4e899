#version 450
#define INPUTS 1
#include "tensor.glsl"

ARGUMENTS {
  int total;
};

#include "copying.glsl"

void main() {
  const int index = global_index();
  if (index < total) {
    copy_element(index, 0, index);
  }
}

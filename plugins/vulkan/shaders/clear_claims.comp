#version 450
// The first of three passes of a scatter with no reduction. It marks each element as unclaimed.
#define INPUTS 0
#include "tensor.glsl"

ARGUMENTS {
  int total;
};

void main() {
  if (global_index() < total) {
    output_words[global_index()] = 0;
  }
}

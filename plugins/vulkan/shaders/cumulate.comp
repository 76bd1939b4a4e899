#version 450
// A work-item takes a line.
#define INPUTS 1
#include "tensor.glsl"

ARGUMENTS {
  CUMULATE_ARGUMENTS;
};

#include "scan.glsl"

void main() {
  if (global_index() < lines) {
    scan(global_index(), 0, line_length, identity(), true);
  }
}

#version 450
// A group takes a line, and each work-item a piece of it.
#define INPUTS 1
#include "tensor.glsl"

ARGUMENTS {
  CUMULATE_ARGUMENTS;
};

#include "scan.glsl"

shared Wide totals[GROUP_SIZE];

void main() {
  const int line = int(group_index());
  const int piece = (line_length - 1) / GROUP_SIZE + 1;
  const int begin = min(local_index() * piece, line_length);
  const int end = min(begin + piece, line_length);
  totals[local_index()] = scan(line, begin, end, identity(), false);
  barrier();

  Wide before = identity();
  for (int i = 0; i < local_index(); ++i) {
    before = combine(before, totals[i]);
  }
  scan(line, begin, end, before, true);
}

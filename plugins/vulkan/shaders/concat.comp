#version 450
// A work-item writes RUN elements.
#ifdef FEW_INPUTS
#define INPUTS 7
#else
#define INPUTS 8
#endif
#include "tensor.glsl"

const int RUN = MODE0;

ARGUMENTS {
  int total;
  ivec4 ends[2];     // The columns at which the parts' rows end, side by side.
  int first_column;  // Where they go in the output's rows.
  int output_width;
};

#include "copying.glsl"

void main() {
  const int index = RUN * global_index();
  if (index >= total) {
    return;
  }
  const int row = int(uint(index) / ends[1].w);
  const int column = index - row * ends[1].w;
  int begin = 0;
  FOR_EACH(part, INPUTS) {
    const int end = NTH(ends, part);
    if (is_present(part) && column >= begin && column < end) {
      copy_run(row * output_width + first_column + column, part,
               row * (end - begin) + column - begin, RUN);
    }
    begin = end;
  }
}

// A work-item writes `run` elements.
#include "walk.cl"

__kernel void strided_copy(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), int total, int run,
                           int first, int8 extents, int8 strides) {
  const int index = run * get_global_id(0);
  if (index < total) {
    const int source = first + locate(index, extents, strides, (int8)(0), (int8)(0)).x;
    copy_run(TENSOR(y), index, TENSOR(x), source, run);
  }
}

#define CONSIDER(name, its_begin, its_end) \
  if (column >= its_begin) {               \
    part = TENSOR(name);                   \
    begin = its_begin;                     \
    end = its_end;                         \
  }

// Side by side, the parts' rows end at the columns `ends`. They go to `first_column` of y's rows.
__kernel void concat(TENSOR_PARAMETERS(x0), TENSOR_PARAMETERS(x1), TENSOR_PARAMETERS(x2),
                     TENSOR_PARAMETERS(x3), TENSOR_PARAMETERS(x4), TENSOR_PARAMETERS(x5),
                     TENSOR_PARAMETERS(x6), TENSOR_PARAMETERS(x7), TENSOR_PARAMETERS(y), int total,
                     int run, int8 ends, int first_column, int y_width) {
  const int index = run * get_global_id(0);
  if (index >= total) {
    return;
  }
  const int row = (uint)index / ends.s7;
  const int column = index - row * ends.s7;
  Tensor part = TENSOR(x0);
  int begin = 0;
  int end = ends.s0;
  CONSIDER(x1, ends.s0, ends.s1)
  CONSIDER(x2, ends.s1, ends.s2)
  CONSIDER(x3, ends.s2, ends.s3)
  CONSIDER(x4, ends.s3, ends.s4)
  CONSIDER(x5, ends.s4, ends.s5)
  CONSIDER(x6, ends.s5, ends.s6)
  CONSIDER(x7, ends.s6, ends.s7)
  copy_run(TENSOR(y), row * y_width + first_column + column, part,
           row * (end - begin) + column - begin, run);
}

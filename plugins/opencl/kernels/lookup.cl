// Finds the elements of x that the indices of a gather or a scatter name.
#include "walk.cl"

#define LOOKUP_PARAMETERS                                                                  \
  TENSOR_PARAMETERS(indices), int8 extents, int8 x_strides, int8 index_strides, int depth, \
      int8 limits, int8 steps, STATUS_PARAMETERS

// The place in x for element `index` of the dense tensor, or -1 if an index is out of range.
#define LOOK_UP(index)                                                                         \
  look_up(locate(index, extents, x_strides, index_strides, (int8)(0)).xy, TENSOR(indices), depth, \
          limits, steps)

INLINE int look_up(int2 offsets, Tensor indices, int depth, int8 limits, int8 steps) {
  int place = offsets.x;
#pragma unroll 1
  for (int i = offsets.y; i < offsets.y + depth; ++i) {
    long index = indices.type == INT32 ? ELEMENTS(int, indices)[i] : ELEMENTS(long, indices)[i];
    index += index < 0 ? limits.s0 : 0;
    if (index < 0 || index >= limits.s0) {
      return -1;
    }
    place += (int)index * steps.s0;
    NEXT_AXIS(limits);
    NEXT_AXIS(steps);
  }
  return place;
}

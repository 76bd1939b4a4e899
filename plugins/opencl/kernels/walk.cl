// Follows a gpu::Walk, and copies runs of elements.
#include "tensor.cl"

// Drops the first of a list of axes. Indexing by a variable would move it out of registers.
#define NEXT_AXIS(list) list = (int8)((list).s1234, (list).s567, 0)

// Where element `index` of the walk is in each of three operands.
INLINE int3 locate(uint index, int8 extents, int8 a, int8 b, int8 c) {
  int3 offsets = 0;
#pragma unroll 1
  while (extents.s1 != 0) {
    const uint rest = index / extents.s0;
    offsets += (int)(index - rest * extents.s0) * (int3)(a.s0, b.s0, c.s0);
    index = rest;
    NEXT_AXIS(extents);
    NEXT_AXIS(a);
    NEXT_AXIS(b);
    NEXT_AXIS(c);
  }
  return offsets + (int)index * (int3)(a.s0, b.s0, c.s0);
}

// As copy_element. `run` is 1, or 4 if both indices are multiples of 4.
INLINE void copy_run(Tensor to, int to_index, Tensor from, int from_index, int run) {
  if (to.type != from.type) {
    store_reals(to, to_index, run, load_reals(from, from_index, run));
    return;
  }
  const int width = width_of(to.type);
  __global uchar* target = to.data + to_index * width;
  __global const uchar* source = from.data + from_index * width;
  switch (run * width) {
    case 1:
      *target = *source;
      break;
    case 2:
      *(__global ushort*)target = *(__global const ushort*)source;
      break;
    case 4:
      *(__global uint*)target = *(__global const uint*)source;
      break;
    case 8:
      *(__global uint2*)target = *(__global const uint2*)source;
      break;
    case 16:
      *(__global uint4*)target = *(__global const uint4*)source;
      break;
    default:
      *(__global uint8*)target = *(__global const uint8*)source;
  }
}

#include "combine.cl"

#define MOST_ITEMS 128

#define CUMULATE_PARAMETERS                                                               \
  TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), int lines, int length, int stride, int how, \
      int exclusive, int reverse

INLINE Number identity(int how, int type) {
  if (how == SUM) {
    return 0;
  }
  return is_real(type) ? as_uint(1.0f) : 1;
}

// The index of a line's first element in the order of the scan, and the step to the next.
INLINE int2 find_path(int line, int length, int stride, int reverse) {
  const int start = line_start(line, length, stride);
  return reverse ? (int2)(start + (length - 1) * stride, -stride) : (int2)(start, stride);
}

INLINE void scan(Tensor x, Tensor y, int2 path, int begin, int end, Number total, int how,
                 int exclusive) {
#pragma unroll 1
  for (int i = begin; i < end; ++i) {
    const int index = path.x + i * path.y;
    const Number before = total;
    total = combine(how, total, load_number(x, index), x.type);
    store_number(y, index, exclusive ? before : total);
  }
}

// A work-item takes a line.
__kernel void cumulate(CUMULATE_PARAMETERS) {
  const int line = get_global_id(0);
  if (line < lines) {
    scan(TENSOR(x), TENSOR(y), find_path(line, length, stride, reverse), 0, length,
         identity(how, TENSOR(x).type), how, exclusive);
  }
}

// A group takes a line, and each work-item a piece of it.
__kernel void cumulate_shared(CUMULATE_PARAMETERS) {
  __local Number totals[MOST_ITEMS];

  const Tensor x = TENSOR(x);
  const int2 path = find_path(get_group_id(0), length, stride, reverse);
  const int item = get_local_id(0);
  const int piece = (length - 1) / (int)get_local_size(0) + 1;
  const int begin = min(item * piece, length);
  const int end = min(begin + piece, length);
  Number total = identity(how, x.type);
#pragma unroll 1
  for (int i = begin; i < end; ++i) {
    total = combine(how, total, load_number(x, path.x + i * path.y), x.type);
  }
  totals[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);

  total = identity(how, x.type);
  for (int i = 0; i < item; ++i) {
    total = combine(how, total, totals[i], x.type);
  }
  scan(x, TENSOR(y), path, begin, end, total, how, exclusive);
}

#include "combine.cl"
#include "lookup.cl"

// A work-item applies one line of updates to y, in order. No two lines reach the same element.
__kernel void scatter(TENSOR_PARAMETERS(updates), TENSOR_PARAMETERS(y), int lines, int length,
                      int stride, int how, LOOKUP_PARAMETERS) {
  const int line = get_global_id(0);
  if (line >= lines) {
    return;
  }
  const Tensor updates = TENSOR(updates);
  const Tensor y = TENSOR(y);
  const int start = line_start(line, length, stride);
#pragma unroll 1
  for (int i = 0; i < length; ++i) {
    const int index = start + i * stride;
    const int place = LOOK_UP(index);
    if (place < 0) {
      FAIL();
    } else if (how == REPLACE) {
      copy_run(y, place, updates, index, 1);
    } else {
      store_number(y, place,
                   combine(how, load_number(y, place), load_number(updates, index), y.type));
    }
  }
}

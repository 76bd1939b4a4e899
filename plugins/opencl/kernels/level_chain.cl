#include "level_epilogue.cl"

// A work-item takes four elements.
__kernel void level_chain(TENSOR_PARAMETERS(x), int total, LEVEL_PARAMETERS) {
  const int index = 4 * get_global_id(0);
  if (index < total) {
    const int count = min(total - index, 4);
    FINISH_LEVELS(load_numbers(TENSOR(x), index, count), index, count);
  }
}

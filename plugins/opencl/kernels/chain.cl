#include "epilogue.cl"

// A work-item takes four elements.
__kernel void chain(TENSOR_PARAMETERS(x), int total, EPILOGUE_PARAMETERS) {
  const int index = 4 * get_global_id(0);
  if (index < total) {
    const int count = min(total - index, 4);
    FINISH(load_reals(TENSOR(x), index, count), index, count);
  }
}

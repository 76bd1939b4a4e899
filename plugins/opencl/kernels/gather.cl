#include "epilogue.cl"
#include "lookup.cl"

// A work-item writes `run` elements.
__kernel void gather(TENSOR_PARAMETERS(x), int total, int run, LOOKUP_PARAMETERS,
                     EPILOGUE_PARAMETERS) {
  const int index = run * get_global_id(0);
  if (index >= total) {
    return;
  }
  const int source = LOOK_UP(index);
  if (source < 0) {
    FAIL();
  } else if (codes.x == 0) {
    copy_run(TENSOR(output), index, TENSOR(x), source, run);
  } else {
    FINISH(load_reals(TENSOR(x), source, run), index, run);
  }
}

// A scatter with no reduction, in three passes. An element's owner is the last update that names
// it, whichever work-item comes first.
#include "lookup.cl"

__kernel void clear_claims(TENSOR_PARAMETERS(owners), int total) {
  const int index = get_global_id(0);
  if (index < total) {
    ELEMENTS(int, TENSOR(owners))[index] = -1;
  }
}

__kernel void claim(TENSOR_PARAMETERS(owners), int total, LOOKUP_PARAMETERS) {
  const int index = get_global_id(0);
  if (index >= total) {
    return;
  }
  const int place = LOOK_UP(index);
  if (place < 0) {
    FAIL();
  } else {
    atomic_max(ELEMENTS(int, TENSOR(owners)) + place, index);
  }
}

__kernel void settle_claims(TENSOR_PARAMETERS(owners), TENSOR_PARAMETERS(x),
                            TENSOR_PARAMETERS(updates), TENSOR_PARAMETERS(y), int total) {
  const int index = get_global_id(0);
  if (index >= total) {
    return;
  }
  const int owner = ELEMENTS(int, TENSOR(owners))[index];
  if (owner < 0) {
    copy_run(TENSOR(y), index, TENSOR(x), index, 1);
  } else {
    copy_run(TENSOR(y), index, TENSOR(updates), owner, 1);
  }
}

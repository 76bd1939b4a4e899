#include "tensor.cl"

__kernel void copy(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), int total) {
  const int index = get_global_id(0);
  if (index < total) {
    copy_element(TENSOR(y), index, TENSOR(x), index);
  }
}

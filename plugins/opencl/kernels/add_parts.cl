// Ends a product whose sums were split among groups.
#include "epilogue.cl"

__kernel void add_parts(TENSOR_PARAMETERS(x), int total, int parts, EPILOGUE_PARAMETERS) {
  const int index = 4 * get_global_id(0);
  if (index >= total) {
    return;
  }
  const int count = min(total - index, 4);
  Tensor x = TENSOR(x);
  x.type = FLOAT32;
  float4 sum = 0.0f;
  if ((total & 3) == 0) {
#pragma unroll 4
    for (int part = 0; part < parts; ++part) {
      sum += ELEMENTS(float4, x)[(part * total + index) >> 2];
    }
  } else {
    for (int part = 0; part < parts; ++part) {
      sum += load_reals(x, part * total + index, count);
    }
  }
  FINISH(sum, index, count);
}

// Gives weights that are not constant the layout of gpu::Weights. A work-item writes four.
#include "tensor.cl"

// An axis is a gpu::MatrixAxis: extent, stride, inner extent and outer stride.
INLINE int offset_along(int4 axis, int i) {
  return i / axis.z * axis.w + i % axis.z * axis.y;
}

__kernel void pad_matrices(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), int items, int4 rows,
                           int4 columns) {
  const int id = get_global_id(0);
  if (id >= items) {
    return;
  }
  const int pitch = (columns.x + 3) / 4;
  const int height = (rows.x + 3) & ~3;
  const int row = id / pitch % height;
  const int start = id / pitch / height * rows.x * columns.x + offset_along(rows, row);
  float4 values = 0.0f;
  for (int i = 0; i < 4; ++i) {
    const int column = id % pitch * 4 + i;
    const bool is_inside = row < rows.x && column < columns.x;
    values = (float4)(values.yzw,
                      is_inside ? load_real(TENSOR(x), start + offset_along(columns, column)) : 0.0f);
  }
  store_reals(TENSOR(y), 4 * id, 4, values);
}

#version 450
// Gives weights that are not constant the layout of gpu::Weights. A work-item writes four.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;

// An axis is a gpu::MatrixAxis: extent, stride, inner extent and outer stride.
ARGUMENTS {
  int items;
  ivec4 rows;
  ivec4 columns;
};

#include "reals.glsl"

int offset_along(ivec4 axis, int i) {
  return i / axis.z * axis.w + i % axis.z * axis.y;
}

void main() {
  const int item = global_index();
  if (item >= items) {
    return;
  }
  const int pitch = (columns.x + 3) / 4;
  const int height = (rows.x + 3) & ~3;
  const int row = item / pitch % height;
  const int start = item / pitch / height * rows.x * columns.x + offset_along(rows, row);
  vec4 values = vec4(0.0);
  FOR_EACH(i, 4) {
    const int column = item % pitch * 4 + i;
    if (row < rows.x && column < columns.x) {
      values[i] = load_real(X, start + offset_along(columns, column));
    }
  }
  store_reals(4 * item, 4, values);
}

#version 450
// Quantizes a float x, and dequantizes any other. A work-item takes four elements along the
// walk's innermost axis.
#define INPUTS 3
#include "tensor.glsl"

const Tensor X = 0, SCALE = 1, ZERO_POINT = 2;

ARGUMENTS {
  int items;
  WALK_ARGUMENTS(3);
};

#include "integers.glsl"
#include "levels.glsl"
#include "walk.glsl"

vec4 load_real_run(Tensor tensor, int element, int count) {
  return load_spaced(tensor, locate(element, tensor), inner_stride(tensor), count, 1.0);
}

ivec4 load_integer_run(Tensor tensor, int element, int count) {
  const int index = locate(element, tensor);
  ivec4 values = ivec4(0);
  [[dont_unroll]] for (int i = count - 1; i >= 0; --i) {
    values = ivec4(load_integer(tensor, index + i * inner_stride(tensor)).x, values.xyz);
  }
  return values;
}

void main() {
  const int item = global_index();
  if (item >= items) {
    return;
  }
  const int width = extents[0].x;
  const int quads = (width + 3) / 4;
  const int column = item % quads * 4;
  const int count = min(width - column, 4);
  const int index = item / quads * width + column;

  const vec4 scales = load_real_run(SCALE, index, count);
  const ivec4 zeros = load_integer_run(ZERO_POINT, index, count);
  if (is_real(type_of(X))) {
    const float span = width_of(OUTPUT_TYPE) == 1 ? 256.0 : 65536.0;
    const float lowest = is_signed(OUTPUT_TYPE) ? -0.5 * span : 0.0;
    const vec4 steps = count_steps(load_real_run(X, index, count), scales);
    store_numbers(index, count, nearest_levels(steps, vec4(zeros), lowest, lowest + span - 1.0));
  } else {
    const ivec4 levels = load_integer_run(X, index, count);
    // A difference of two int32 may not fit in one.
    const vec4 distances = vec4(uvec4(max(levels, zeros) - min(levels, zeros)));
    store_reals(index, count, mix(distances, -distances, lessThan(levels, zeros)) * scales);
  }
}

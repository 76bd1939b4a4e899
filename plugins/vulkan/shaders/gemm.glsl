// What the float product kernels share. The second axis of the launch is the part of the sum. With
// HALF_MATH both operands are float16, and stay so.
#ifdef HALF_MATH
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#define INPUTS 7
#include "tensor.glsl"

const Tensor A = 0, B = 1, BIAS = 2, FIRST_SIDE = 3, FILTER = 6;

ARGUMENTS {
  SHAPE_ARGUMENTS;
  EPILOGUE_ARGUMENTS;
  WINDOW_ARGUMENTS;
  vec4 activation;  // After the filter: a Clip's bounds, and whether HardSwish follows.
};

#include "epilogue.glsl"
#include "product_shape.glsl"

// Four terms as they are kept, and as they are multiplied.
#ifdef HALF_MATH
#define Terms uvec2
#define Real4 f16vec4
#define load_terms load_pair

Terms terms_of(vec4 x) {
  return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

Real4 factors_of(Terms terms) {
  return Real4(unpackFloat2x16(terms.x), unpackFloat2x16(terms.y));
}
#else
#define Terms vec4
#define Real4 vec4
#define load_terms load_vector
#define terms_of(x) (x)
#define factors_of(terms) (terms)
#endif

// In vectors.
int b_pitch() {
  return (COLUMN_COUNT + 3) >> 2;
}

// Of a vector of columns in the first row of a matrix. Past the last, that one is found again.
int locate_columns(int matrix, int vector) {
  return matrix * b_pitch() * ((DEPTH + 3) & ~3) + min(vector, b_pitch() - 1);
}

// Four channels of a depthwise convolution over `a`. Its filter has a row for each tap, and then
// the bias.
vec4 filter_terms(ivec4 row, int k) {
  const int pitch = DEPTH >> 2;
  vec4 sum = load_vector(FILTER, FILTER_SIZE * FILTER_SIZE * pitch + (k >> 2));
  FOR_EACH(ty, FILTER_SIZE) FOR_EACH(tx, FILTER_SIZE) {
    const ivec2 at = ivec2(tx, ty) * dilations.xy;
    const ivec4 place = row + ivec4(at, 0, (at.y * inputs.x + at.x) * DEPTH + k);
    sum += load_vector(FILTER, (ty * FILTER_SIZE + tx) * pitch + (k >> 2)) *
           (is_real_term(0, 1, place) ? load_vector(A, place.w >> 2) : vec4(0.0));
  }
  sum = clip(sum, activation.x, activation.y);
  return activation.z != 0.0 ? hard_swish(sum) : sum;
}

// Terms k to k + 3 of a row of `a`. Those from `end` on are zeros.
Terms load_row(ivec4 row, int k, int end) {
  if (FILTER_SIZE != 0) {
    return k < end ? terms_of(filter_terms(row, k)) : Terms(0);
  }
  if (A_VECTORS != 0) {
    const ivec4 place = row + locate_term(k);
    return is_real_term(k, end, place) ? load_terms(A, place.w >> 2) : Terms(0);
  }
  vec4 values;
  FOR_EACH(i, 4) {
    const ivec4 place = row + locate_term(k + i);
    values[i] = is_real_term(k + i, end, place) ? load_real(A, place.w) : 0.0;
  }
  return terms_of(values);
}

// The parts of a split sum lie one after another in the output, and the first has the bias.
void store_sum(vec4 sum, int entry, int row, int column) {
  if (row < ROW_COUNT && column < COLUMN_COUNT) {
    const int count = min(COLUMN_COUNT - column, 4);
    const int part = int(gl_WorkGroupID.y);
    if (is_present(BIAS) && part == 0) {
      sum += load_reals(BIAS, entry * COLUMN_COUNT + column, count);
    }
    const int part_size = batch_size() * ROW_COUNT * COLUMN_COUNT;
    finish(sum, part * part_size + result_index(entry, row, column), count);
  }
}

// Addressing for gpu::ProductShape. Element k of a row of `a` is found from two places, each a
// vector of coordinates (x, y, z) and an offset (w): the row's, and the term's. They add up.

#define ROW_COUNT sizes.x
#define COLUMN_COUNT sizes.y
#define DEPTH sizes.z
#define PART_DEPTH sizes.w

int batch_size() {
  return batch_extents.x * batch_extents.y * batch_extents.z * batch_extents.w;
}

// Where a result is in the row-major output.
int result_index(int entry, int row, int column) {
  return entry * steps.w + row * steps.z + column;
}

// For an entry of the batch: the offset of its `a` in elements, and of its `b` in matrices.
ivec2 locate_entry(uint entry) {
  ivec2 offsets = ivec2(0);
  [[dont_unroll]] for (int axis = 0; entry != 0; ++axis) {
    offsets += int(entry % batch_extents[axis]) * ivec2(a_batch_steps[axis], b_batch_steps[axis]);
    entry /= batch_extents[axis];
  }
  return offsets;
}

// `origin` is the entry's offset. Past the last row, that one is found again.
ivec4 locate_row(int wanted, int origin) {
  uint row = min(wanted, ROW_COUNT - 1);
  ivec4 place = ivec4(0, 0, 0, origin);
  if (WINDOW_AXES == 0) {
    place.w += int(row) * steps.x;
    return place;
  }
  FOR_EACH(axis, WINDOW_AXES) {
    place[axis] = int(row % outputs[axis]) * strides[axis] - pads[axis];
    row /= outputs[axis];
  }
  const int plane = WINDOW_AXES == 3 ? int(row) * inputs.z + place.z : int(row);
  place.w += ((plane * inputs.y + place.y) * inputs.x + place.x) * inputs.w;
  return place;
}

int divide_by(int reciprocal, int n) {
  uvec2 product;
  umulExtended(2 * uint(n), uint(reciprocal), product.y, product.x);
  return int(product.y);
}

ivec4 locate_term(int k) {
  if (WINDOW_AXES == 0) {
    return ivec4(0, 0, 0, A_VECTORS != 0 ? k : k * steps.y);
  }
  const int tap = divide_by(strides.w, k);
  const int line = divide_by(dilations.w, tap);
  const int plane = WINDOW_AXES == 3 ? divide_by(pads.w, line) : 0;
  const ivec3 at = ivec3(tap - line * taps.x, line - plane * taps.y, plane) * dilations.xyz;
  return ivec4(at, ((at.z * inputs.y + at.y) * inputs.x + at.x) * inputs.w + k - tap * taps.w);
}

// Whether a term is before `end`, and its place is not in the padding. It has no branch.
bool is_real_term(int k, int end, ivec4 place) {
  const bvec3 inside = lessThan(uvec3(place), uvec3(inputs));
  return all(bvec4(k < end, WINDOW_AXES == 0 || inside.x, WINDOW_AXES == 0 || inside.y,
                   WINDOW_AXES != 3 || inside.z));
}

// Addressing for gpu::ProductShape. Needs WINDOW_AXES (0, 2 or 3).
//
// Element k of a row of `a` is found from two places, each an int4 of coordinates (x, y, z) and an
// offset (w): the row's, and the term's. They add up.
#include "tensor.cl"
#include "window.cl"

#define SHAPE_PARAMETERS \
  int4 sizes, int4 steps, int4 batch_extents, int4 a_batch_steps, int4 b_batch_steps

#define ROWS sizes.x
#define COLUMNS sizes.y
#define DEPTH sizes.z
#define PART_DEPTH sizes.w
#define BATCH (batch_extents.x * batch_extents.y * batch_extents.z * batch_extents.w)

// Where a result is in the row-major output.
#define RESULT_INDEX(entry, row, column) ((entry) * steps.w + (row) * steps.z + (column))

// For an entry of the batch: the offset of its `a` in elements, and of its `b` in matrices.
#define LOCATE_ENTRY(entry) locate_entry(entry, batch_extents, a_batch_steps, b_batch_steps)

INLINE int2 locate_entry(uint entry, int4 extents, int4 a_steps, int4 b_steps) {
  int2 offsets = 0;
#pragma unroll 1
  while (entry != 0) {
    offsets += (int)(entry % extents.x) * (int2)(a_steps.x, b_steps.x);
    entry /= extents.x;
    extents = extents.yzwx;
    a_steps = a_steps.yzwx;
    b_steps = b_steps.yzwx;
  }
  return offsets;
}

#if WINDOW_AXES == 0

#define AND_WINDOW_PARAMETERS
#define LOCATE_ROW(row) ((int4)(0, 0, 0, (row) * steps.x))
#define LOCATE_TERM(k) ((int4)(0, 0, 0, (k) * steps.y))
#define IS_INSIDE(place) true

#else

#define AND_WINDOW_PARAMETERS , WINDOW_PARAMETERS
#define LOCATE_ROW(row) locate_row(row, input, output, strides, pads)
#define LOCATE_TERM(k) locate_term(k, input, taps, strides, dilations, pads)
#define IS_INSIDE(place)                                     \
  (((uint)(place).x < input.x) & ((uint)(place).y < input.y) & \
   (WINDOW_AXES == 2 || (uint)(place).z < input.z))

INLINE int4 locate_row(uint row, int4 input, int4 output, int4 strides, int4 pads) {
  int4 place = 0;
  place.x = row % output.x * strides.x - pads.x;
  row /= output.x;
  place.y = row % output.y * strides.y - pads.y;
  row /= output.y;
#if WINDOW_AXES == 3
  place.z = row % output.z * strides.z - pads.z;
  row = row / output.z * input.z + place.z;
#endif
  place.w = (((int)row * input.y + place.y) * input.x + place.x) * CHANNELS;
  return place;
}

INLINE int4 locate_term(int k, int4 input, int4 taps, int4 strides, int4 dilations, int4 pads) {
  const int tap = DIVIDE(k, OVER_GROUP_CHANNELS);
  int4 place = 0;
  place.y = DIVIDE(tap, OVER_TAPS_X);
  place.x = tap - place.y * taps.x;
#if WINDOW_AXES == 3
  place.z = DIVIDE(place.y, OVER_TAPS_Y);
  place.y -= place.z * taps.y;
#endif
  place.xyz *= dilations.xyz;
  place.w =
      ((place.z * input.y + place.y) * input.x + place.x) * CHANNELS + k - tap * GROUP_CHANNELS;
  return place;
}

#endif

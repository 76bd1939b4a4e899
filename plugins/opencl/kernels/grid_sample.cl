#include "spaced.cl"

enum { ZEROS, BORDER, REFLECTION };

// What a sample reads along one axis. A tap that would read a zero has a negative position.
typedef struct {
  int4 positions;
  float4 weights;
  int count;
} Taps;

INLINE int pad_position(long position, int extent, int padding, bool aligns_corners) {
  if (padding == BORDER) {
    position = clamp(position, 0L, extent - 1L);
  } else if (padding == REFLECTION && (position < 0 || position >= extent)) {
    const long period = aligns_corners ? max(2L * extent - 2, 1L) : 2L * extent;
    position %= period;
    position += position < 0 ? period : 0;
    position = min(position, period - position - (aligns_corners ? 0 : 1));
  }
  return position >= 0 && position < extent ? position : -1;
}

// Keys' kernel with a = -0.75.
INLINE float4 cubic_weights(float4 d) {
  const float4 near = (1.25f * d - 2.25f) * d * d + 1.0f;
  const float4 far = -0.75f * (d - 1.0f) * (d - 2.0f) * (d - 2.0f);
  return d < 1.0f ? near : d < 2.0f ? far : (float4)(0.0f);
}

// `count` is 1 for the nearest mode, 2 for the linear and 4 for the cubic.
INLINE Taps find_taps(float normalized, int extent, int count, int padding, bool aligns_corners) {
  // One rounding, so that a coordinate which is halfway stays so.
  const float center = 0.5f * (extent - 1);
  const float x = fma(normalized, aligns_corners ? center : 0.5f * extent, center);
  const float whole = count == 1 ? rint(x) : floor(x);
  const float fraction = isinf(x) ? 0.0f : x - whole;
  const int before = count == 4 ? 1 : 0;
  const long first = (long)(isnan(x) ? -0x1p52f : clamp(whole, -0x1p52f, 0x1p52f)) - before;
  const float4 distances = fabs((float4)(0.0f, 1.0f, 2.0f, 3.0f) - (float)before - fraction);

  Taps taps;
  taps.count = count;
  taps.weights = count == 4 ? cubic_weights(distances) : count == 2 ? 1.0f - distances : 1.0f;
  taps.positions = -1;
  for (int i = count - 1; i >= 0 && extent > 0; --i) {
    const int position = pad_position(first + i, extent, padding, aligns_corners);
    taps.positions = (int4)(position, taps.positions.xyz);
  }
  return taps;
}

INLINE Taps next_tap(Taps taps) {
  taps.positions = taps.positions.yzwx;
  taps.weights = taps.weights.yzwx;
  --taps.count;
  return taps;
}

// `extents` has the spatial axes, innermost first and filled up with 1, and then their number. A
// work-item takes four channels of one point.
__kernel void grid_sample(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(grid), TENSOR_PARAMETERS(y),
                          int total, int channels, int points, int4 extents, int tap_count,
                          int padding, int aligns_corners) {
  const int item = get_global_id(0);
  if (item >= total) {
    return;
  }
  const int quads = (channels + 3) / 4;
  const int point = item % points;
  const int channel = item / points % quads * 4;
  const int image = item / points / quads;
  const int plane = extents.x * extents.y * extents.z;
  const int axes = extents.w;
  const float4 at = load_spaced(TENSOR(grid), (image * points + point) * axes, 1, axes, 0.0f);
  const Taps along_x = find_taps(at.x, extents.x, tap_count, padding, aligns_corners);
  const Taps along_y =
      find_taps(at.y, extents.y, axes > 1 ? tap_count : 1, padding, aligns_corners);
  const Taps along_z =
      find_taps(at.z, extents.z, axes > 2 ? tap_count : 1, padding, aligns_corners);

  const int first_plane = image * channels + channel;
  float4 sum = 0.0f;
  for (Taps k = along_z; k.count > 0; k = next_tap(k)) {
    if (k.positions.x < 0) {
      continue;
    }
    float4 plane_sum = 0.0f;
    for (Taps j = along_y; j.count > 0; j = next_tap(j)) {
      if (j.positions.x < 0) {
        continue;
      }
      const int row = first_plane * plane + (k.positions.x * extents.y + j.positions.x) * extents.x;
      float4 row_sum = 0.0f;
      for (Taps i = along_x; i.count > 0; i = next_tap(i)) {
        if (i.positions.x >= 0) {
          row_sum += i.weights.x *
                     load_spaced(TENSOR(x), row + i.positions.x, plane, channels - channel, 0.0f);
        }
      }
      plane_sum += j.weights.x * row_sum;
    }
    sum += k.weights.x * plane_sum;
  }
  store_spaced(TENSOR(y), first_plane * points + point, points, channels - channel, sum);
}

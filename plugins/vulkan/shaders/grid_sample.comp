#version 450
// A work-item takes four channels of one point.
#define INPUTS 2
#include "tensor.glsl"

const Tensor X = 0, GRID = 1;
const int ZEROS = 0, BORDER = 1, REFLECTION = 2;
const int TAP_COUNT = MODE0;  // 1 for the nearest mode, 2 for the linear and 4 for the cubic.
const int PADDING = MODE1;

ARGUMENTS {
  int total;
  int channels;
  int points;
  ivec4 extents;  // The spatial axes, innermost first and filled up with 1, and then their number.
  int aligns_corners;
};

#include "reals.glsl"

// What a sample reads along one axis. A tap that would read a zero has a negative position.
struct Taps {
  ivec4 positions;
  vec4 weights;
  int count;
};

int period_of(int extent) {
  return max(2 * (extent - aligns_corners), 1);
}

// A whole number as an int that reads the same elements, however far outside it is.
int bring_near(float whole, int extent) {
  const float far = 1073741824.0;
  if (PADDING != REFLECTION || abs(whole) < far) {
    return int(clamp(whole, -far, far));
  }
  const uint bits = floatBitsToUint(min(abs(whole), 4503599627370496.0));
  uint rest = (bits & 0x7FFFFFu) | 0x800000u;
  [[dont_unroll]] for (uint exponent = bits >> 23; exponent > 150; --exponent) {
    rest = 2 * rest % period_of(extent);
  }
  return whole < 0.0 ? -int(rest) : int(rest);
}

int pad_position(int position, int extent) {
  if (PADDING == BORDER) {
    position = clamp(position, 0, extent - 1);
  } else if (PADDING == REFLECTION) {
    const int mirrored = position < 0 ? aligns_corners - 1 - position : position;
    const int phase = mirrored % period_of(extent);
    position = min(phase, period_of(extent) - phase - 1 + aligns_corners);
  }
  return position >= 0 && position < extent ? position : -1;
}

// Keys' kernel with a = -0.75.
vec4 cubic_weights(vec4 d) {
  const vec4 near = (1.25 * d - 2.25) * d * d + 1.0;
  const vec4 far = -0.75 * (d - 1.0) * (d - 2.0) * (d - 2.0);
  return mix(mix(vec4(0.0), far, lessThan(d, vec4(2.0))), near, lessThan(d, vec4(1.0)));
}

Taps find_taps(float normalized, int extent, int count) {
  // Where the device fuses this, a coordinate that is halfway stays so.
  const float center = 0.5 * (extent - 1);
  const float x = fma(normalized, aligns_corners != 0 ? center : 0.5 * extent, center);
  const float whole = count == 1 ? roundEven(x) : floor(x);
  const float fraction = abs(x) == INFINITY ? 0.0 : x - whole;
  const int before = count == 4 ? 1 : 0;
  const int first = bring_near(is_nan(x) ? -INFINITY : whole, extent) - before;
  const vec4 distances = abs(vec4(0.0, 1.0, 2.0, 3.0) - before - fraction);

  Taps taps = Taps(ivec4(-1), count == 2 ? 1.0 - distances : vec4(1.0), count);
  if (count == 4) {
    taps.weights = cubic_weights(distances);
  }
  for (int i = count - 1; i >= 0 && extent > 0; --i) {
    taps.positions = ivec4(pad_position(first + i, extent), taps.positions.xyz);
  }
  return taps;
}

Taps next_tap(Taps taps) {
  return Taps(taps.positions.yzwx, taps.weights.yzwx, taps.count - 1);
}

#define FOR_EACH_TAP_INSIDE(tap, taps)                                  \
  [[dont_unroll]] for (Taps tap = taps; tap.count > 0; tap = next_tap(tap)) \
    if (tap.positions.x >= 0)

void main() {
  const int item = global_index();
  if (item >= total) {
    return;
  }
  const int quads = (channels + 3) / 4;
  const int point = item % points;
  const int channel = item / points % quads * 4;
  const int image = item / points / quads;
  const int plane = extents.x * extents.y * extents.z;
  const int axes = extents.w;
  const vec4 at = load_reals(GRID, (image * points + point) * axes, axes);
  const Taps along_x = find_taps(at.x, extents.x, TAP_COUNT);
  const Taps along_y = find_taps(at.y, extents.y, axes > 1 ? TAP_COUNT : 1);
  const Taps along_z = find_taps(at.z, extents.z, axes > 2 ? TAP_COUNT : 1);

  const int first_plane = image * channels + channel;
  vec4 sum = vec4(0.0);
  FOR_EACH_TAP_INSIDE(k, along_z) {
    vec4 plane_sum = vec4(0.0);
    FOR_EACH_TAP_INSIDE(j, along_y) {
      const int row = first_plane * plane + (k.positions.x * extents.y + j.positions.x) * extents.x;
      vec4 row_sum = vec4(0.0);
      FOR_EACH_TAP_INSIDE(i, along_x) {
        const int index = row + i.positions.x;
        row_sum += i.weights.x * load_spaced(X, index, plane, channels - channel, 0.0);
      }
      plane_sum += j.weights.x * row_sum;
    }
    sum += k.weights.x * plane_sum;
  }
  store_spaced(first_plane * points + point, points, channels - channel, sum);
}

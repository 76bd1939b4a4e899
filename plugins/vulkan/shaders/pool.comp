#version 450
// MaxPool of floats or bytes, or AveragePool. A work-item takes four channels.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;
const bool AVERAGES = MODE0 != 0;

ARGUMENTS {
  POOL_ARGUMENTS;
  int counts_pads;  // Whether the divisor counts the taps before `padded_ends`.
  ivec4 padded_ends;
  float empty;  // The result of a window with no tap inside.
};

#include "levels.glsl"
#include "pool_window.glsl"

void main() {
  const uint item = global_index();
  if (item >= total) {
    return;
  }
  const uint quads = (channels + 3) / 4;
  const int channel = 4 * int(item % quads);
  const int count = min(channels - channel, 4);
  const Window window = find_window(item / quads);

  vec4 result = vec4(AVERAGES ? 0.0 : -INFINITY);
  FOR_EACH_TAP(window, tap) {
    const int index = window.origin + place_of(window, tap) * channels + channel;
    const vec4 values = load_numbers(X, index, count);
    result = AVERAGES ? result + values : max(result, values);
  }
  if (any(lessThanEqual(window.end, window.first))) {
    result = vec4(empty);
  } else if (AVERAGES) {
    const vec3 counted =
        counts_pads != 0 ? taps_before(padded_ends.xyz - window.start) : window.end - window.first;
    result /= counted.x * counted.y * counted.z;
  }
  store_numbers(int(item / quads) * channels + channel, count, result);
}

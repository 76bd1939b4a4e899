#version 450
// A work-item takes four channels of a pixel. See gpu::pack_depthwise_levels for WEIGHTS.
#define INPUTS 7
#include "tensor.glsl"

const Tensor X = 0, WEIGHTS = 1, X_ZERO = 2, SCALING = 3, FIRST_SIDE = 4;

ARGUMENTS {
  ivec2 x_zero_terms;
  int items;
  WINDOW_ARGUMENTS;
  ENDING_ARGUMENTS;
};

#include "sum_ending.glsl"

void main() {
  const uint item = global_index();
  if (item >= items) {
    return;
  }
  const int channels = inputs.w;
  const int quads = (channels + 3) >> 2;
  const int quad = int(item % quads);
  const int count = min(channels - 4 * quad, 4);
  const uint pixel = item / quads;
  const uint line = pixel / outputs.x;
  const ivec2 corner = ivec2(pixel % outputs.x, line % outputs.y) * strides.xy - pads.xy;
  const int image_top = int(line / outputs.y) * inputs.y;
  const int zero = load_zeros(X_ZERO, x_zero_terms, 0, 1).x;

  ivec4 sums = ivec4(0);
  for (int ty = 0; ty < taps.y; ++ty) {
    for (int tx = 0; tx < taps.x; ++tx) {
      const ivec2 at = corner + ivec2(tx, ty) * dilations.xy;
      if (all(lessThan(uvec2(at), uvec2(inputs.xy)))) {
        const int index = ((image_top + at.y) * inputs.x + at.x) * channels + 4 * quad;
        const ivec2 words = ivec2(load_pair(WEIGHTS, (ty * taps.x + tx) * quads + quad));
        const ivec4 weights = (words.xxyy << ivec4(16, 0, 16, 0)) >> 16;
        sums += (load_levels(X, index, 1, count) - zero) * weights;
      }
    }
  }
  finish_sums(sums, 4 * quad, int(pixel) * channels + 4 * quad, count);
}

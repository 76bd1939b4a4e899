#version 450
// Ends a ConvTranspose. X holds, for each input pixel, group and tap, the products for that group's
// channels. A work-item sums those that land on four channels of its pixel.
#define INPUTS 5
#include "tensor.glsl"

const Tensor X = 0, BIAS = 1, FIRST_SIDE = 2;

ARGUMENTS {
  int items;
  int groups;
  int channels;
  WINDOW_ARGUMENTS;
  EPILOGUE_ARGUMENTS;
};

#include "epilogue.glsl"

// The input position that reaches `position` through `tap`, or -1.
int source_of(int position, int tap, int axis) {
  const int reach = position + pads[axis] - tap * dilations[axis];
  const int source = reach / strides[axis];
  return reach >= 0 && source * strides[axis] == reach && source < inputs[axis] ? source : -1;
}

void main() {
  const int item = global_index();
  if (item >= items) {
    return;
  }
  const int vectors = (channels + 3) / 4;
  const int channel = item % vectors * 4;
  const int count = min(channels - channel, 4);
  const int group = item / vectors % groups;
  const int pixel = item / vectors / groups;
  const int line = pixel / outputs.x;
  const int plane = line / outputs.y;

  vec4 sum = is_present(BIAS) ? load_reals(BIAS, group * channels + channel, count) : vec4(0.0);
  for (int tz = 0; tz < taps.z; ++tz) {
    const int z = source_of(plane % outputs.z, tz, 2);
    for (int ty = 0; ty < taps.y && z >= 0; ++ty) {
      const int y = source_of(line % outputs.y, ty, 1);
      for (int tx = 0; tx < taps.x && y >= 0; ++tx) {
        const int x = source_of(pixel % outputs.x, tx, 0);
        if (x >= 0) {
          const int source = ((plane / outputs.z * inputs.z + z) * inputs.y + y) * inputs.x + x;
          const int tap = (((source * groups + group) * taps.z + tz) * taps.y + ty) * taps.x + tx;
          sum += load_reals(X, tap * channels + channel, count);
        }
      }
    }
  }
  finish(sum, (pixel * groups + group) * channels + channel, count);
}

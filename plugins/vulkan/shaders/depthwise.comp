#version 450
// A work-item takes four channels of PIXELS pixels in a row. With a SIZE, the window is that
// square, undilated and over a multiple of four channels, and the pixels are STRIDE apart.
#define INPUTS 6
#include "tensor.glsl"

const Tensor X = 0, WEIGHTS = 1, BIAS = 2, FIRST_SIDE = 3;
const int PIXELS = SIZE == 0 ? 1 : ITEM_COLUMNS;
const int SPAN = (PIXELS - 1) * STRIDE + (SIZE == 0 ? 1 : SIZE);

ARGUMENTS {
  int items;
  WINDOW_ARGUMENTS;
  EPILOGUE_ARGUMENTS;
};

#include "epilogue.glsl"

bool is_inside(int x, int y) {
  return all(lessThan(uvec2(x, y), uvec2(inputs.xy)));
}

void main() {
  const uint item = global_index();
  if (item >= items) {
    return;
  }
  const int channels = inputs.w;
  const int vectors = (channels + 3) >> 2;
  const uint across = uint(outputs.x + PIXELS - 1) / PIXELS;
  const int vector = int(item % vectors);
  const int count = SIZE != 0 ? 4 : min(channels - 4 * vector, 4);
  const int first_column = int(item / vectors % across) * PIXELS;
  const uint line = item / vectors / across;
  const int image_top = int(line / outputs.y) * inputs.y;
  const int top = int(line % outputs.y) * strides.y - pads.y;
  const int left = first_column * strides.x - pads.x;

  const vec4 bias = is_present(BIAS) ? load_reals(BIAS, 4 * vector, count) : vec4(0.0);
  vec4 sums[PIXELS];
  FOR_EACH(i, PIXELS) {
    sums[i] = bias;
  }

  FOR_EACH(ty, SIZE) {
    vec4 pixels[SPAN];
    FOR_EACH(i, SPAN) {
      const int pixel = (image_top + top + ty) * inputs.x + left + i;
      pixels[i] =
          is_inside(left + i, top + ty) ? load_vector(X, pixel * vectors + vector) : vec4(0.0);
    }
    FOR_EACH(tx, SIZE) {
      const vec4 weights = load_vector(WEIGHTS, (ty * SIZE + tx) * vectors + vector);
      FOR_EACH(i, PIXELS) {
        sums[i] += pixels[i * STRIDE + tx] * weights;
      }
    }
  }
  for (int ty = 0; SIZE == 0 && ty < taps.y; ++ty) {
    const int y = top + ty * dilations.y;
    for (int tx = 0; tx < taps.x; ++tx) {
      const int x = left + tx * dilations.x;
      const int index = ((image_top + y) * inputs.x + x) * channels + 4 * vector;
      sums[0] += (is_inside(x, y) ? load_reals(X, index, count) : vec4(0.0)) *
                 load_vector(WEIGHTS, (ty * taps.x + tx) * vectors + vector);
    }
  }

  // The sums move up one place each time, so that the epilogue is compiled once.
  const int end = min(first_column + PIXELS, outputs.x);
  [[dont_unroll]] for (int column = first_column; column < end; ++column) {
    finish(sums[0], (int(line) * outputs.x + column) * channels + 4 * vector, count);
    FOR_EACH(i, PIXELS - 1) {
      sums[i] = sums[i + 1];
    }
  }
}

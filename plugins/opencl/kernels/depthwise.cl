// A work-item takes four channels of ITEM_COLUMNS pixels in a row. With SIZE, the window is that
// square, undilated and over a multiple of four channels, and the pixels are STRIDE apart.
#include "epilogue.cl"
#include "operands.cl"
#include "window.cl"

#ifndef SIZE
#define ITEM_COLUMNS 1
#endif

__kernel void depthwise(OPERAND_PARAMETERS, TENSOR_PARAMETERS(bias), int items, WINDOW_PARAMETERS,
                        EPILOGUE_PARAMETERS) {
  const uint id = get_global_id(0);
  if (id >= items) {
    return;
  }
  const uint vectors = (CHANNELS + 3) / 4;
  const uint across = (output.x + ITEM_COLUMNS - 1) / ITEM_COLUMNS;
  const int vector = id % vectors;
  const int count = min(CHANNELS - 4 * vector, 4);
  const int first_column = id / vectors % across * ITEM_COLUMNS;
  const uint line = id / vectors / across;
  const int image_top = line / output.y * input.y;
  const int top = line % output.y * strides.y - pads.y;
  const int left = first_column * strides.x - pads.x;

  float4 sums[ITEM_COLUMNS];
  sums[0] = TENSOR(bias).type != 0 ? load_reals(TENSOR(bias), 4 * vector, count) : 0.0f;
  FOR_EACH(i, ITEM_COLUMNS) sums[i] = sums[0];

#ifdef SIZE
#define SPAN ((ITEM_COLUMNS - 1) * STRIDE + SIZE)
  FOR_EACH(ty, SIZE) {
    const int y = top + ty;
    float4 pixels[SPAN];
    FOR_EACH(i, SPAN) {
      const bool is_inside = ((uint)y < input.y) & ((uint)(left + i) < input.x);
      const int pixel = (image_top + y) * input.x + left + i;
      pixels[i] = is_inside ? LOAD_A(pixel * (int)vectors + vector) : 0.0f;
    }
    FOR_EACH(tx, SIZE) {
      const float4 weights = LOAD_B((ty * SIZE + tx) * (int)vectors + vector);
      FOR_EACH(i, ITEM_COLUMNS) sums[i] += pixels[i * STRIDE + tx] * weights;
    }
  }
#else
  for (int ty = 0; ty < taps.y; ++ty) {
    const int y = top + ty * dilations.y;
    for (int tx = 0; tx < taps.x; ++tx) {
      const int x = left + tx * dilations.x;
      const int index = ((image_top + y) * input.x + x) * CHANNELS + 4 * vector;
      const bool is_inside = (uint)y < input.y && (uint)x < input.x;
      sums[0] += (is_inside ? load_reals(TENSOR(a), index, count) : 0.0f) *
                 load_reals(TENSOR(b), 4 * ((ty * taps.x + tx) * vectors + vector), 4);
    }
  }
#endif

#pragma unroll 1
  for (int column = first_column; column < min(first_column + ITEM_COLUMNS, output.x); ++column) {
    FINISH(sums[0], (line * output.x + column) * CHANNELS + 4 * vector, count);
    FOR_EACH(i, ITEM_COLUMNS - 1) sums[i] = sums[i + 1];
  }
}

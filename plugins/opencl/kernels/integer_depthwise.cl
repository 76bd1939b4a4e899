#include "sum_ending.cl"
#include "window.cl"

// A work-item takes four channels of a pixel. `weights` are int16, less their zero points, as
// [tap][channel] with the channels padded to a multiple of 4.
__kernel void integer_depthwise(TENSOR_PARAMETERS(a), TENSOR_PARAMETERS(weights),
                                ZERO_PARAMETERS(a_zero), int items, WINDOW_PARAMETERS,
                                ENDING_PARAMETERS) {
  const uint id = get_global_id(0);
  if (id >= items) {
    return;
  }
  const uint quads = (CHANNELS + 3) / 4;
  const int channel = id % quads * 4;
  const int count = min(CHANNELS - channel, 4);
  const uint pixel = id / quads;
  const uint line = pixel / output.x;
  const int left = pixel % output.x * strides.x - pads.x;
  const int top = line % output.y * strides.y - pads.y;
  const int image_top = line / output.y * input.y;

  const Tensor a = TENSOR(a);
  const uint flip = a.type == INT8 ? 0x80808080u : 0;
  const int zero = LOAD_ZERO(a_zero) + (flip & 128);
  __global const short4* filters = ELEMENTS(short4, TENSOR(weights)) + id % quads;
  int4 sums = 0;
  if ((CHANNELS & 3) == 0) {
    // Blocks of 3 by 3 taps, so that nine loads are in flight.
    const uint padding = zero * 0x01010101u ^ flip;
#pragma unroll 1
    for (int block_y = 0; block_y < taps.y; block_y += 3) {
#pragma unroll 1
      for (int block_x = 0; block_x < taps.x; block_x += 3) {
#pragma unroll
        for (int i = 0; i < 9; ++i) {
          const int tx = min(block_x + i % 3, taps.x - 1);
          const int ty = min(block_y + i / 3, taps.y - 1);
          const int x = left + tx * dilations.x;
          const int y = top + ty * dilations.y;
          const bool counts = (block_x + i % 3 < taps.x) & (block_y + i / 3 < taps.y) &
                              ((uint)x < input.x) & ((uint)y < input.y);
          const int index = ((image_top + y) * input.x + x) * CHANNELS + channel;
          const uint bits = counts ? ELEMENTS(uint, a)[index >> 2] : padding;
          sums = mad24(convert_int4(as_uchar4(bits ^ flip)) - zero,
                       convert_int4(filters[(ty * taps.x + tx) * quads]), sums);
        }
      }
    }
  } else {
#pragma unroll 1
    for (int tap = 0; tap < taps.x * taps.y; ++tap) {
      const int x = left + tap % taps.x * dilations.x;
      const int y = top + tap / taps.x * dilations.y;
      if ((uint)x < input.x && (uint)y < input.y) {
        const int index = ((image_top + y) * input.x + x) * CHANNELS + channel;
        const int4 levels = load_levels(a, index, 1, count) + (int)(flip & 128);
        sums = mad24(levels - zero, convert_int4(filters[tap * quads]), sums);
      }
    }
  }
  FINISH_SUMS(sums, channel, pixel * CHANNELS + channel, count)
}

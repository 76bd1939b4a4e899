// Ends a ConvTranspose. `x` holds, for each input pixel, group and tap, the products for that
// group's `outputs` channels. A work-item sums those that land on four channels of its pixel.
#include "epilogue.cl"
#include "window.cl"

// The input position that reaches `position` through `tap`, or -1.
INLINE int source_of(int position, int tap, int extent, int stride, int dilation, int pad) {
  const int reach = position + pad - tap * dilation;
  return reach >= 0 && reach % stride == 0 && reach / stride < extent ? reach / stride : -1;
}

__kernel void gather_taps(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(bias), int items, int groups,
                          int outputs, WINDOW_PARAMETERS, EPILOGUE_PARAMETERS) {
  const int id = get_global_id(0);
  if (id >= items) {
    return;
  }
  const int vectors = (outputs + 3) / 4;
  const int channel = id % vectors * 4;
  const int count = min(outputs - channel, 4);
  const int group = id / vectors % groups;
  const int pixel = id / vectors / groups;
  const int line = pixel / output.x;
  const int plane = line / output.y;

  float4 sum = 0.0f;
  if (TENSOR(bias).type != 0) {
    sum = load_reals(TENSOR(bias), group * outputs + channel, count);
  }
  for (int tz = 0; tz < taps.z; ++tz) {
    const int z = source_of(plane % output.z, tz, input.z, strides.z, dilations.z, pads.z);
    for (int ty = 0; ty < taps.y && z >= 0; ++ty) {
      const int y = source_of(line % output.y, ty, input.y, strides.y, dilations.y, pads.y);
      for (int tx = 0; tx < taps.x && y >= 0; ++tx) {
        const int x = source_of(pixel % output.x, tx, input.x, strides.x, dilations.x, pads.x);
        if (x >= 0) {
          const int source = ((plane / output.z * input.z + z) * input.y + y) * input.x + x;
          const int tap = (((source * groups + group) * taps.z + tz) * taps.y + ty) * taps.x + tx;
          sum += load_reals(TENSOR(x), tap * outputs + channel, count);
        }
      }
    }
  }
  FINISH(sum, (pixel * groups + group) * outputs + channel, count);
}

#include "tensor.cl"

// Makes a gpu::PackedLevels of a factor that is no constant. A work-item takes one column.
// `sizes` are the depth, the columns, the channels of a tap and the work-items. `steps` are those
// between columns and between channels.
__kernel void pack_levels(TENSOR_PARAMETERS(b), TENSOR_PARAMETERS(packed), int4 sizes, int2 steps) {
  const int item = get_global_id(0);
  if (item >= sizes.w) {
    return;
  }
  const Tensor b = TENSOR(b);
  const int width = (sizes.y + 3) & ~3;
  const int words = (sizes.x + 3) / 4;
  const int column = item % width;
  const int origin = item / width * sizes.x * sizes.y + column * steps.x;
  const int depth = column < sizes.y ? sizes.x : 0;
  __global uint* target =
      ELEMENTS(uint, TENSOR(packed)) + item / width * (words + 1) * width + column;
  uint sum = 0;
  for (int word = 0; word < words; ++word) {
    uint bits = 0;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int k = 4 * word + j;
      if (k < depth) {
        const uchar stored = b.data[origin + k % sizes.z * steps.y + k / sizes.z];
        const int level = b.type == INT8 ? (int)as_char(stored) : (int)stored - 128;
        bits |= (uint)(level & 255) << (8 * j);
        sum += level;
      }
    }
    target[word * width] = bits;
  }
  target[words * width] = sum;
}

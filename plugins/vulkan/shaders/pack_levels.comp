#version 450
// Makes a gpu::PackedLevels of a factor that is no constant. A work-item takes one column.
#define INPUTS 1
#include "tensor.glsl"

const Tensor B = 0;

ARGUMENTS {
  ivec4 sizes;  // The depth, the columns, the channels of a tap and the work-items.
  ivec2 steps;  // Between columns and between channels.
};

#include "levels.glsl"

void main() {
  const int item = global_index();
  if (item >= sizes.w) {
    return;
  }
  const int width = (sizes.y + 3) & ~3;
  const int words = (sizes.x + 3) / 4;
  const int column = item % width;
  const int origin = item / width * sizes.x * sizes.y + column * steps.x;
  const int depth = column < sizes.y ? sizes.x : 0;
  const int target = item / width * (words + 1) * width + column;
  int sum = 0;
  for (int word = 0; word < words; ++word) {
    uint bits = 0;
    for (int k = 4 * word; k < min(4 * word + 4, depth); ++k) {
      const int level = load_level(B, origin + k % sizes.z * steps.y + k / sizes.z) -
                        (type_of(B) == UINT8 ? 128 : 0);
      bits |= uint(level & 255) << (8 * (k & 3));
      sum += level;
    }
    output_words[target + word * width] = bits;
  }
  output_words[target + words * width] = sum;
}

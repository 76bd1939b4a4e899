#version 450
// A group turns one tile in shared memory, so that it reads and writes along rows. Elements have up
// to 4 bytes.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;
const int TILE = 32;

ARGUMENTS {
  int first;
  ivec2 size;   // In each plane of the walk, x has size.y rows of size.x elements.
  ivec2 pitch;  // Between the rows of x, and between those of the output.
  WALK_ARGUMENTS(2);
};

#include "reals.glsl"
#include "walk.glsl"

// The extra column puts the cells of a column in different banks.
shared uint tile[TILE][TILE + 1];

void main() {
  const uvec2 tiles = uvec2(size + TILE - 1) / TILE;
  const int left = int(group_index() % tiles.x) * TILE;
  const int top = int(group_index() / tiles.x % tiles.y) * TILE;
  const uint plane = group_index() / tiles.x / tiles.y;

  const int source = first + locate(plane, 0) + top * pitch.x + left;
  for (int cell = local_index(); cell < TILE * TILE; cell += GROUP_SIZE) {
    const int row = cell / TILE;
    const int column = cell % TILE;
    if (top + row < size.y && left + column < size.x) {
      const int index = source + row * pitch.x + column;
      tile[row][column] =
          type_of(X) == OUTPUT_TYPE ? load_bits(X, index) : output_bits(load_real(X, index).xxxx).x;
    }
  }
  barrier();

  // Four at a time, so that short elements are mostly stored as whole words.
  const int target = locate(plane, 1) + left * pitch.y + top;
  for (int cell = 4 * local_index(); cell < TILE * TILE; cell += 4 * GROUP_SIZE) {
    const int row = cell % TILE;
    const int column = cell / TILE;
    if (top + row < size.y && left + column < size.x) {
      uvec4 bits;
      FOR_EACH(i, 4) {
        bits[i] = tile[row + i][column];
      }
      store_spaced_bits(target + column * pitch.y + row, 1, size.y - top - row, bits);
    }
  }
}

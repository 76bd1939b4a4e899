#include "walk.cl"

#define TILE 32

// A group turns one tile in local memory, so that it reads and writes along rows. In each plane of
// the walk, x has `size.y` rows of `size.x` elements, of up to 4 bytes each. The rows of x and of y
// are `pitch.x` and `pitch.y` apart.
__kernel void transpose(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), int first, int2 size,
                        int2 pitch, int8 planes, int8 x_strides, int8 y_strides) {
  // The extra column puts the cells of a column in different banks.
  __local uint tile[TILE][TILE + 1];

  const Tensor from = TENSOR(x);
  const Tensor to = TENSOR(y);
  const bool converts = from.type != to.type;
  const int width = width_of(from.type);
  const int2 tiles = (size + TILE - 1) / TILE;
  const int group = get_group_id(0);
  const int left = group % tiles.x * TILE;
  const int top = group / tiles.x % tiles.y * TILE;
  const int3 plane = locate(group / tiles.x / tiles.y, planes, x_strides, y_strides, (int8)(0));

  for (int cell = get_local_id(0); cell < TILE * TILE; cell += get_local_size(0)) {
    const int row = cell / TILE;
    const int column = cell % TILE;
    if (top + row < size.y && left + column < size.x) {
      const int index = first + plane.x + (top + row) * pitch.x + left + column;
      tile[row][column] = converts     ? as_uint(load_real(from, index))
                          : width == 4 ? ELEMENTS(uint, from)[index]
                          : width == 2 ? ELEMENTS(ushort, from)[index]
                                       : from.data[index];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int cell = get_local_id(0); cell < TILE * TILE; cell += get_local_size(0)) {
    const int row = cell % TILE;
    const int column = cell / TILE;
    if (top + row < size.y && left + column < size.x) {
      const int index = plane.y + (left + column) * pitch.y + top + row;
      if (converts) {
        store_real(to, index, as_float(tile[row][column]));
      } else {
        store_integer(to, index, tile[row][column]);
      }
    }
  }
}

#version 450
// A product through shared memory, in which each work-item sums its own results.
#include "gemm.glsl"
#include "item_sums.glsl"

const int A_PADDING = 1;
const int B_PADDING = 0;
const int ROOM_SUMS = GROUP_SIZE * ITEM_ROWS;
#include "tiles.glsl"

const int LANES_DOWN = TILE_ROWS / ITEM_ROWS;
const int LANES_ACROSS = TILE_COLUMNS / ITEM_COLUMNS;
const int SLICE_SIZE = LANES_DOWN * LANES_ACROSS;
const int SLICE_WIDTH = A_WIDTH / SLICES;

void main() {
  start_tile();

  // A work-item has every LANES_DOWN-th row and every LANES_ACROSS-th vector of columns.
  const uint item = local_index();
  const uint slice = item / SLICE_SIZE;
  const uint my_a = item % SLICE_SIZE / LANES_ACROSS * A_PITCH + slice * SLICE_WIDTH;
  const uint my_b = B_START + slice * SLICE_WIDTH * 4 * B_PITCH + item % LANES_ACROSS;

  clear_sums();
  for (int k = tile.begin; k < tile.end; k += CHUNK) {
    advance_to(k);
    FOR_EACH(v, SLICE_WIDTH) {
      FOR_EACH(i, ITEM_ROWS) {
        row_terms[i] = room[my_a + i * LANES_DOWN * A_PITCH + v];
      }
      FOR_EACH(j, ITEM_VECTORS) FOR_EACH(t, 4) {
        column_terms[4 * j + t] = room[my_b + (4 * v + t) * B_PITCH + j * LANES_ACROSS];
      }
      add_terms();
    }
    end_run();
    barrier();
  }

  // The slices' sums meet in shared memory, one vector of each work-item's columns at a time.
  [[dont_unroll]] for (int j = 0; j < ITEM_VECTORS; ++j) {
    FOR_EACH(i, ITEM_ROWS) {
      put_sum(int((slice * ITEM_ROWS + i) * SLICE_SIZE + item % SLICE_SIZE), sums[i]);
    }
    drop_sums(ITEM_ROWS);
    barrier();
    [[dont_unroll]] for (uint n = item; n < ITEM_ROWS * SLICE_SIZE; n += GROUP_SIZE) {
      vec4 sum = get_sum(int(n));
      FOR_EACH(other, SLICES - 1) {
        sum += get_sum((other + 1) * ITEM_ROWS * SLICE_SIZE + int(n));
      }
      const int vector = tile.first_vector + j * LANES_ACROSS + int(n % LANES_ACROSS);
      store_sum(sum, tile.entry, tile.first_row + int(n / LANES_ACROSS), 4 * vector);
    }
    barrier();
  }
}

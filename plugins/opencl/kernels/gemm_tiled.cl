// A product through local memory. A group makes TILE_ROWS x TILE_COLUMNS results, CHUNK terms at a
// time, and fetches the next chunk into registers meanwhile. Its SLICES each sum a share of every
// chunk, which keeps a large device busy when there are few results.
#include "gemm.cl"

#define LANES_DOWN (TILE_ROWS / ITEM_ROWS)
#define LANES_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define SLICE_SIZE (LANES_DOWN * LANES_ACROSS)
#define GROUP_SIZE (SLICE_SIZE * SLICES)

// In vectors. The odd pitch spreads a column of the tile over the banks.
#define A_WIDTH (CHUNK / 4)
#define A_PITCH (A_WIDTH + 1)
#define B_WIDTH (TILE_COLUMNS / 4)
#define SLICE_WIDTH (A_WIDTH / SLICES)

// The group loads this many rows of a tile at once, so many times.
#define A_STEP (GROUP_SIZE / A_WIDTH)
#define A_LOADS ((TILE_ROWS + A_STEP - 1) / A_STEP)
#define B_STEP (GROUP_SIZE / B_WIDTH)
#define B_LOADS (CHUNK / B_STEP)

#define TILE_VECTORS (TILE_ROWS * A_PITCH + CHUNK * B_WIDTH)
#define SUM_VECTORS (GROUP_SIZE * ITEM_ROWS)

#define FETCH(k)                                                                    \
  LOAD_ROWS(next_a, places, A_LOADS, (k) + 4 * a_vector, a_end);                    \
  FOR_EACH(i, B_LOADS) {                                                            \
    const int term = (k) + b_row + i * B_STEP;                                      \
    next_b[i] = term < end ? LOAD_B(b_start + term * B_PITCH) : (Real4)(0);         \
  }

// The launch's work-items each ask for one cache line of a weights. Other layers have pushed it out
// to memory, and its misses then overlap instead of coming a chunk at a time.
INLINE void warm_up(Tensor weights, int count) {
#ifdef HAS_PTX
  const uint line = get_global_id(0) + get_global_id(1) * get_global_size(0);
  if (line < ((uint)count * width_of(weights.type) + 127) / 128) {
    __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(weights.data + 128 * line));
  }
#endif
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void gemm(GEMM_PARAMETERS) {
  __local float4 room[TILE_VECTORS > SUM_VECTORS ? TILE_VECTORS : SUM_VECTORS];
  __local Real4* a_tile = (__local Real4*)room;
  __local Real4* b_tile = a_tile + TILE_ROWS * A_PITCH;

  warm_up(TENSOR(b), 4 * B_SIZE);
  warm_up(TENSOR(bias), COLUMNS);
#ifdef FILTER_SIZE
  warm_up(TENSOR(filter), (FILTER_SIZE * FILTER_SIZE + 1) * DEPTH);
#endif

  const uint down = (ROWS + TILE_ROWS - 1) / TILE_ROWS;
  const uint across = (COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const uint group = get_group_id(0);
  const int first_row = group % down * TILE_ROWS;
  const int first_vector = group / down % across * B_WIDTH;
  const int entry = group / down / across;
  const int2 offsets = LOCATE_ENTRY(entry);
  const int begin = get_group_id(1) * PART_DEPTH;
  const int end = min(begin + PART_DEPTH, DEPTH);

  // What this work-item loads. Past the edges, that is the last row or column again.
  const uint id = get_local_id(0);
  const int a_vector = id % A_WIDTH;
  const int a_row = id / A_WIDTH;
  const bool loads_a = A_STEP <= TILE_ROWS || a_row < TILE_ROWS;
  const int a_end = loads_a ? end : 0;
  int4 places[A_LOADS];
  FOR_EACH(i, A_LOADS) {
    places[i] =
        LOCATE_ROW(min(first_row + a_row + i * A_STEP, ROWS - 1)) + (int4)(0, 0, 0, offsets.x);
  }
  const int b_row = id / B_WIDTH;
  const int b_start = offsets.y * B_SIZE + min(first_vector + (int)(id % B_WIDTH), B_PITCH - 1);

  // What it sums: every LANES_DOWN-th row and every LANES_ACROSS-th vector of columns.
  const int slice = id / SLICE_SIZE;
  __local const Real4* my_a =
      a_tile + id % SLICE_SIZE / LANES_ACROSS * A_PITCH + slice * SLICE_WIDTH;
  __local const Real4* my_b = b_tile + slice * SLICE_WIDTH * 4 * B_WIDTH + id % LANES_ACROSS;

  float4 sums[ITEM_ROWS][ITEM_VECTORS];
  FOR_EACH(i, ITEM_ROWS) FOR_EACH(j, ITEM_VECTORS) sums[i][j] = 0.0f;
  Real4 next_a[A_LOADS];
  Real4 next_b[B_LOADS];
  FETCH(begin);
  for (int k = begin; k < end; k += CHUNK) {
    if (loads_a) {
      FOR_EACH(i, A_LOADS) a_tile[(a_row + i * A_STEP) * A_PITCH + a_vector] = next_a[i];
    }
    FOR_EACH(i, B_LOADS) b_tile[id + i * GROUP_SIZE] = next_b[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(k + CHUNK);
    BEGIN_RUN(sums);
    FOR_EACH(v, SLICE_WIDTH) {
      Real4 rows[ITEM_ROWS];
      FOR_EACH(i, ITEM_ROWS) rows[i] = my_a[i * LANES_DOWN * A_PITCH + v];
      Real4 columns[4][ITEM_VECTORS];
      FOR_EACH(t, 4) FOR_EACH(j, ITEM_VECTORS) {
        columns[t][j] = my_b[(4 * v + t) * B_WIDTH + j * LANES_ACROSS];
      }
      ADD_TO_RUN(sums, rows, columns);
    }
    END_RUN(sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // The slices' sums meet in local memory, one vector of each work-item's columns at a time.
#pragma unroll 1
  for (int j = 0; j < ITEM_VECTORS; ++j) {
    FOR_EACH(i, ITEM_ROWS) {
      room[(slice * ITEM_ROWS + i) * SLICE_SIZE + id % SLICE_SIZE] = sums[i][0];
      sums[i][0] = sums[i][ITEM_VECTORS - 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (uint n = id; n < ITEM_ROWS * SLICE_SIZE; n += GROUP_SIZE) {
      float4 sum = room[n];
      FOR_EACH(other, SLICES - 1) sum += room[(other + 1) * ITEM_ROWS * SLICE_SIZE + n];
      const int row = first_row + n / LANES_ACROSS;
      const int column = 4 * (first_vector + j * LANES_ACROSS + n % LANES_ACROSS);
      STORE(sum, entry, row, column);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

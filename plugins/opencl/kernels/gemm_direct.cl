// A product without local memory. Neighbouring work-items share their rows of `a`.
#include "gemm.cl"

__kernel void gemm(GEMM_PARAMETERS) {
  const uint across = (COLUMNS + ITEM_COLUMNS - 1) / ITEM_COLUMNS;
  const uint down = (ROWS + ITEM_ROWS - 1) / ITEM_ROWS;
  const uint id = get_global_id(0);
  const int first_vector = id % across * ITEM_VECTORS;
  const int first_row = id / across % down * ITEM_ROWS;
  const int entry = id / across / down;
  if (entry >= BATCH) {
    return;
  }
  const int2 offsets = LOCATE_ENTRY(entry);

  // Past the edges, the last row and column are computed again and then dropped.
  int4 places[ITEM_ROWS];
  FOR_EACH(i, ITEM_ROWS) {
    places[i] = LOCATE_ROW(min(first_row + i, ROWS - 1)) + (int4)(0, 0, 0, offsets.x);
  }
  int b_starts[ITEM_VECTORS];
  FOR_EACH(j, ITEM_VECTORS) {
    b_starts[j] = offsets.y * B_SIZE + min(first_vector + j, B_PITCH - 1);
  }

  float4 sums[ITEM_ROWS][ITEM_VECTORS];
  FOR_EACH(i, ITEM_ROWS) FOR_EACH(j, ITEM_VECTORS) sums[i][j] = 0.0f;
  const int begin = get_group_id(1) * PART_DEPTH;
  const int end = min(begin + PART_DEPTH, DEPTH);
  for (int k = begin; k < end;) {
    BEGIN_RUN(sums);
    for (const int stop = HALF_MATH ? min(k + 16, end) : end; k < stop; k += 4) {
      Real4 rows[ITEM_ROWS];
      LOAD_ROWS(rows, places, ITEM_ROWS, k, end);
      Real4 columns[4][ITEM_VECTORS];
      FOR_EACH(t, 4) FOR_EACH(j, ITEM_VECTORS) {
        columns[t][j] = LOAD_B(b_starts[j] + (k + t) * B_PITCH);
      }
      ADD_TO_RUN(sums, rows, columns);
    }
    END_RUN(sums);
  }

  // The sums move up one place each time, so that the epilogue is compiled once.
#pragma unroll 1
  for (int n = 0; n < ITEM_ROWS * ITEM_VECTORS; ++n) {
    float4 sum = sums[0][0];
    FOR_EACH(i, ITEM_ROWS * ITEM_VECTORS - 1) {
      sums[i / ITEM_VECTORS][i % ITEM_VECTORS] =
          sums[(i + 1) / ITEM_VECTORS][(i + 1) % ITEM_VECTORS];
    }
    const int row = first_row + n / ITEM_VECTORS;
    const int column = 4 * (first_vector + n % ITEM_VECTORS);
    STORE(sum, entry, row, column);
  }
}

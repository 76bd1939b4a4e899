#version 450
// A product without shared memory. Neighbouring work-items share their rows of `a`.
#include "gemm.glsl"
#include "item_sums.glsl"

void main() {
  const uint across = uint(COLUMN_COUNT + ITEM_COLUMNS - 1) / ITEM_COLUMNS;
  const uint down = uint(ROW_COUNT + ITEM_ROWS - 1) / ITEM_ROWS;
  const uint item = global_index();
  const int first_vector = int(item % across) * ITEM_VECTORS;
  const int first_row = int(item / across % down) * ITEM_ROWS;
  const int entry = int(item / across / down);
  if (entry >= batch_size()) {
    return;
  }
  const ivec2 origins = locate_entry(entry);
  ivec4 rows[ITEM_ROWS];
  FOR_EACH(i, ITEM_ROWS) {
    rows[i] = locate_row(first_row + i, origins.x);
  }

  clear_sums();
  const int begin = int(gl_WorkGroupID.y) * PART_DEPTH;
  const int end = min(begin + PART_DEPTH, DEPTH);
  for (int k = begin; k < end; k += 4) {
    FOR_EACH(i, ITEM_ROWS) {
      row_terms[i] = load_row(rows[i], k, end);
    }
    FOR_EACH(j, ITEM_VECTORS) FOR_EACH(t, 4) {
      const int columns = locate_columns(origins.y, first_vector + j);
      column_terms[4 * j + t] = load_terms(B, columns + (k + t) * b_pitch());
    }
    add_terms();
    if ((k & 15) == 12) {
      end_run();
    }
  }
  end_run();

  [[dont_unroll]] for (int n = 0; n < SUM_COUNT; ++n) {
    store_sum(sums[0], entry, first_row + n % ITEM_ROWS, 4 * (first_vector + n / ITEM_ROWS));
    drop_sums(1);
  }
}

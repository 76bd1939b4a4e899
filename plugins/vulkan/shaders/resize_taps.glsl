// Resampling of the middle axes of [outer, rows, columns, inner]. Each comes with a gpu::TapTable,
// and with its input's extent, its result's, and the length of a table's entry.
const Tensor X = 0, ROW_TABLE = 1, COLUMN_TABLE = 2;

struct Sources {
  ivec2 entries;  // In the table of rows and in that of columns.
  ivec2 counts;   // Of their taps.
  int first_row;
};

Sources find_sources(uint pixel) {
  const uint row = pixel / columns.y;
  const ivec2 entries = ivec2(row % rows.y * rows.z, pixel % columns.y * columns.z);
  return Sources(entries,
                 ivec2(load_pair(ROW_TABLE, entries.x).x, load_pair(COLUMN_TABLE, entries.y).x),
                 int(row / rows.y) * rows.x);
}

// The index of the first inner element at the positions of two taps.
int source_of(Sources sources, uvec2 row_tap, uvec2 column_tap) {
  return ((sources.first_row + int(row_tap.x)) * columns.x + int(column_tap.x)) * inner;
}

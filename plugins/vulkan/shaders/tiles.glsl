// A group makes TILE_ROWS x TILE_COLUMNS results. It brings CHUNK terms at a time into shared
// memory, and fetches the next chunk into registers meanwhile. Its SLICES each sum a share of every
// chunk, which keeps a large device busy when there are few results.
//
// Define A_PADDING and B_PADDING, the vectors after each row of a tile that spread its columns over
// the banks, and ROOM_SUMS, how many vectors of sums take the tiles' place at the end.

// In vectors.
const int A_WIDTH = CHUNK / 4;
const int A_PITCH = A_WIDTH + A_PADDING;
const int B_WIDTH = TILE_COLUMNS / 4;
const int B_PITCH = B_WIDTH + B_PADDING;
const int B_START = TILE_ROWS * A_PITCH;

// The group loads this many rows of a tile at once, so many times.
const int A_STEP = GROUP_SIZE / A_WIDTH;
const int A_LOADS = (TILE_ROWS + A_STEP - 1) / A_STEP;
const int B_STEP = GROUP_SIZE / B_WIDTH;
const int B_LOADS = CHUNK / B_STEP;

#ifdef HALF_MATH
const int SUM_TERMS = 2;
#else
const int SUM_TERMS = 1;
#endif
const int ROOM_TILES = B_START + CHUNK * B_PITCH;
shared Terms room[ROOM_TILES > SUM_TERMS * ROOM_SUMS ? ROOM_TILES : SUM_TERMS * ROOM_SUMS];

void put_sum(int place, vec4 sum) {
#ifdef HALF_MATH
  room[2 * place] = floatBitsToUint(sum.xy);
  room[2 * place + 1] = floatBitsToUint(sum.zw);
#else
  room[place] = sum;
#endif
}

vec4 get_sum(int place) {
#ifdef HALF_MATH
  return uintBitsToFloat(uvec4(room[2 * place], room[2 * place + 1]));
#else
  return room[place];
#endif
}

struct Tile {
  int entry;
  int first_row;
  int first_vector;
  int begin;  // Of its terms.
  int end;
} tile;

// Where this work-item loads from, and what it has fetched.
ivec4 a_rows[A_LOADS];
int b_columns;
Terms next_a[A_LOADS];
Terms next_b[B_LOADS];

// The first row that it loads of each tile, and its vector in that row.
ivec2 a_cell() {
  return ivec2(uint(local_index()) / A_WIDTH, uint(local_index()) % A_WIDTH);
}

ivec2 b_cell() {
  return ivec2(uint(local_index()) / B_WIDTH, uint(local_index()) % B_WIDTH);
}

bool loads_a() {
  return A_STEP <= TILE_ROWS || a_cell().x < TILE_ROWS;
}

void fetch_chunk(int k) {
  FOR_EACH(i, A_LOADS) {
    next_a[i] = load_row(a_rows[i], k + 4 * a_cell().y, loads_a() ? tile.end : 0);
  }
  FOR_EACH(i, B_LOADS) {
    const int term = k + b_cell().x + i * B_STEP;
    next_b[i] = term < tile.end ? load_terms(B, b_columns + term * b_pitch()) : Terms(0);
  }
}

void start_tile() {
  const uint down = uint(ROW_COUNT + TILE_ROWS - 1) / TILE_ROWS;
  const uint across = uint(COLUMN_COUNT + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const int begin = int(gl_WorkGroupID.y) * PART_DEPTH;
  tile = Tile(int(group_index() / down / across), int(group_index() % down) * TILE_ROWS,
              int(group_index() / down % across) * B_WIDTH, begin, min(begin + PART_DEPTH, DEPTH));
  const ivec2 origins = locate_entry(tile.entry);
  FOR_EACH(i, A_LOADS) {
    a_rows[i] = locate_row(tile.first_row + a_cell().x + i * A_STEP, origins.x);
  }
  b_columns = locate_columns(origins.y, tile.first_vector + b_cell().y);
  fetch_chunk(begin);
}

// Puts the chunk from term k on in shared memory, which no work-item may still be reading.
void advance_to(int k) {
  FOR_EACH(i, A_LOADS) {
    if (loads_a()) {
      room[(a_cell().x + i * A_STEP) * A_PITCH + a_cell().y] = next_a[i];
    }
  }
  FOR_EACH(i, B_LOADS) {
    room[B_START + (b_cell().x + i * B_STEP) * B_PITCH + b_cell().y] = next_b[i];
  }
  barrier();
  fetch_chunk(k + CHUNK);
}

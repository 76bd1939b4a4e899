#version 450
// A product of halves through shared memory, in which each subgroup sums ITEM_ROWS by ITEM_COLUMNS
// results as cooperative matrices of float32.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#define HALF_MATH
#define SUBGROUPS
#include "gemm.glsl"

// A matrix's rows must begin at multiples of 16 bytes.
const int A_PADDING = 2;
const int B_PADDING = 2;
const int SUM_PITCH = TILE_COLUMNS / 4 + 1;
const int ROOM_SUMS = SLICES * TILE_ROWS * SUM_PITCH;
#include "tiles.glsl"

const int SIDE = 16;
const int DOWN = ITEM_ROWS / SIDE;
const int ACROSS = ITEM_COLUMNS / SIDE;
const int SLICE_DEPTH = CHUNK / SLICES;
const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;

#define Rows coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA>
#define Columns coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>

void main() {
  start_tile();

  const uint blocks_down = TILE_ROWS / ITEM_ROWS;
  const uint blocks_across = TILE_COLUMNS / ITEM_COLUMNS;
  const uint left = gl_SubgroupID % blocks_across * ITEM_COLUMNS;
  const uint top = gl_SubgroupID / blocks_across % blocks_down * ITEM_ROWS;
  const uint slice = gl_SubgroupID / blocks_across / blocks_down;

  Sums sums[DOWN * ACROSS];
  FOR_EACH(n, DOWN * ACROSS) {
    sums[n] = Sums(0.0);
  }
  for (int k = tile.begin; k < tile.end; k += CHUNK) {
    advance_to(k);
    FOR_EACH(turn, SLICE_DEPTH / SIDE) {
      const uint term = slice * SLICE_DEPTH + turn * SIDE;
      Columns columns[ACROSS];
      FOR_EACH(j, ACROSS) {
        const uint place = B_START + term * B_PITCH + (left + j * SIDE) / 4;
        coopMatLoad(columns[j], room, place, B_PITCH, ROW_MAJOR);
      }
      FOR_EACH(i, DOWN) {
        Rows rows;
        coopMatLoad(rows, room, (top + i * SIDE) * A_PITCH + term / 4, A_PITCH, ROW_MAJOR);
        FOR_EACH(j, ACROSS) {
          sums[i * ACROSS + j] = coopMatMulAdd(rows, columns[j], sums[i * ACROSS + j]);
        }
      }
    }
    barrier();
  }

  FOR_EACH(i, DOWN) FOR_EACH(j, ACROSS) {
    const uint place = (slice * TILE_ROWS + top + i * SIDE) * SUM_PITCH + (left + j * SIDE) / 4;
    coopMatStore(sums[i * ACROSS + j], room, SUM_TERMS * place, SUM_TERMS * SUM_PITCH, ROW_MAJOR);
  }
  barrier();
  [[dont_unroll]] for (int row = b_cell().x; row < TILE_ROWS; row += B_STEP) {
    vec4 sum = vec4(0.0);
    FOR_EACH(each, SLICES) {
      sum += get_sum((each * TILE_ROWS + row) * SUM_PITCH + b_cell().y);
    }
    store_sum(sum, tile.entry, tile.first_row + row, 4 * (tile.first_vector + b_cell().y));
  }
}

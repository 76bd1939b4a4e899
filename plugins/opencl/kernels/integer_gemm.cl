// An 8-bit product. A work-item sums 4 rows by 4 columns over one slice of the terms, reading
// through the caches. Its group then adds up the slices and shares out the epilogue.
//
//   sum((a - za) (b - zb)) = sum(a b) - za sum(b) - zb sum(a - za)
//
// Padding, in the window or after the last term, reads as za. See gpu::PackedLevels for `b`.
// Needs GROUP, WINDOW_AXES and DOT.
#include "byte_dots.cl"
#include "product_shape.cl"
#include "sum_ending.cl"

#define FOR_EACH_ROW(i) _Pragma("unroll") for (int i = 0; i < 4; ++i)

// `tile.x` and `tile.y` are the binary logarithms of the work-items across and in all of a slice.
// `run` is 16, 4 or 1: so many terms from a multiple of it are an aligned vector of `a`.
// `channel_step` is how many channels lie between the entries of the batch.
__kernel void integer_gemm(TENSOR_PARAMETERS(a), TENSOR_PARAMETERS(b), ZERO_PARAMETERS(a_zero),
                           ZERO_PARAMETERS(b_zero), int2 tile, int run, int channel_step,
                           SHAPE_PARAMETERS, ENDING_PARAMETERS AND_WINDOW_PARAMETERS) {
  __local uint4 parts[4 * GROUP];

  const int across = 1 << tile.x;
  const int cells = 1 << tile.y;
  const int quads = (COLUMNS + 3) / 4;
  const int words = (DEPTH + 3) / 4;
  const uint column_tiles = (quads + across - 1) >> tile.x;
  const int row_shift = tile.y - tile.x + 2;
  const uint row_tiles = ((ROWS - 1) >> row_shift) + 1;
  const uint group = get_group_id(0);
  const int first_quad = group % column_tiles << tile.x;
  const int first_row = group / column_tiles % row_tiles << row_shift;
  const int entry = group / column_tiles / row_tiles;
  const int2 origins = LOCATE_ENTRY(entry);

  const Tensor a = TENSOR(a);
  __global const uint4* matrix = ELEMENTS(uint4, TENSOR(b)) + origins.y * (words + 1) * quads;
  const int stored_zero = LOAD_ZERO(a_zero);
  const uint padding = (stored_zero & 255) * ONES;
  const uint flip = a.type == ACTIVATION_TYPE ? 0 : 128 * ONES;
  const uint zero = stored_zero + (flip == 0 ? 0 : a.type == INT8 ? 128 : -128);
  const bool needs_row_sums = WEIGHT_EXCESS != 0 || TENSOR(b_zero).type != 0 || b_zero_terms.x != 0;

  // More than one turn only if the device allows fewer work-items than GROUP.
#pragma unroll 1
  for (int item = get_local_id(0); item < GROUP; item += get_local_size(0)) {
    const int quad = first_quad + (item & (across - 1));
    const int row = first_row + ((item & (cells - 1)) >> tile.x) * 4;
    if (quad >= quads || row >= ROWS) {
      continue;
    }
    const int begin = (item >> tile.y) * PART_DEPTH;
    const int end = min(begin + PART_DEPTH, DEPTH);
    int4 rows[4];
    uint4 sums[4];
    uint row_sums[4];
    FOR_EACH_ROW(i) {
      rows[i] = LOCATE_ROW(min(row + i, ROWS - 1));
      rows[i].w += origins.x;
      sums[i] = 0;
      row_sums[i] = 0;
    }

    int k = begin;
    if (run == 16) {
#pragma unroll 1
      for (; k < end; k += 16) {
        const int4 term = LOCATE_TERM(k);
        __global const uint4* weights = matrix + (k >> 2) * quads + quad;
        const uint4 w0 = weights[0];
        const uint4 w1 = weights[quads];
        const uint4 w2 = weights[2 * quads];
        const uint4 w3 = weights[3 * quads];
        uint4 x[4];
        FOR_EACH_ROW(i) {
          const int4 place = rows[i] + term;
          x[i] = (IS_INSIDE(place) ? ELEMENTS(uint4, a)[place.w >> 4] : (uint4)(padding)) ^ flip;
        }
        FOR_EACH_ROW(i) {
          sums[i] = add_dots(add_dots(sums[i], x[i].x, w0), x[i].y, w1);
          sums[i] = add_dots(add_dots(sums[i], x[i].z, w2), x[i].w, w3);
        }
        if (needs_row_sums) {
          FOR_EACH_ROW(i) {
            row_sums[i] = add_dot(add_dot(row_sums[i], x[i].x, ONES), x[i].y, ONES);
            row_sums[i] = add_dot(add_dot(row_sums[i], x[i].z, ONES), x[i].w, ONES);
          }
        }
      }
    }
#pragma unroll 1
    for (; k < end; k += 4) {
      const uint4 weights = matrix[(k >> 2) * quads + quad];
      uint x[4];
      if (run == 4) {
        const int4 term = LOCATE_TERM(k);
        FOR_EACH_ROW(i) {
          const int4 place = rows[i] + term;
          x[i] = IS_INSIDE(place) ? ELEMENTS(uint, a)[place.w >> 2] : padding;
        }
      } else {
        FOR_EACH_ROW(i) x[i] = 0;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const int4 term = LOCATE_TERM(min(k + j, end - 1));
          FOR_EACH_ROW(i) {
            const int4 place = rows[i] + term;
            const uint bits = k + j < end && IS_INSIDE(place) ? a.data[place.w] : padding & 255;
            x[i] |= bits << (8 * j);
          }
        }
      }
      FOR_EACH_ROW(i) {
        sums[i] = add_dots(sums[i], x[i] ^ flip, weights);
        row_sums[i] = add_dot(row_sums[i], x[i] ^ flip, ONES);
      }
    }

    const int4 b_zeros =
        LOAD_ZEROS(b_zero, entry * channel_step + 4 * quad, min(COLUMNS - 4 * quad, 4));
    FOR_EACH_ROW(i) {
      const uint centered = row_sums[i] - zero * (k - begin);
      const uint excess = WEIGHT_EXCESS * row_sums[i];
      parts[i * GROUP + item] = sums[i] - as_uint4(b_zeros) * centered - excess;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int result = get_local_id(0); result < 4 * cells; result += get_local_size(0)) {
    const int cell = result & (cells - 1);
    const int quad = first_quad + (cell & (across - 1));
    const int row = first_row + (cell >> tile.x) * 4 + (result >> tile.y);
    if (quad >= quads || row >= ROWS) {
      continue;
    }
    uint4 sums = matrix[words * quads + quad] * -zero;
    for (int item = cell; item < GROUP; item += cells) {
      sums += parts[(result >> tile.y) * GROUP + item];
    }
    const int column = 4 * quad;
    const int count = min(COLUMNS - column, 4);
    const int index = RESULT_INDEX(entry, row, column);
    FINISH_SUMS(as_int4(sums), entry * channel_step + column, index, count)
  }
}

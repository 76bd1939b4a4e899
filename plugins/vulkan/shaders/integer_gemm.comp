#version 450
// An 8-bit product. A work-item sums 4 rows by 4 columns over one slice of the terms, reading
// through the caches. Its group then adds up the slices and shares out the epilogue.
//
//   sum((a - za) (b - zb)) = sum(a b) - za sum(b) - zb sum(a - za)
//
// Padding, in the window or after the last term, reads as za. See gpu::PackedLevels for `b`.
#ifdef DOT_PRODUCTS
#extension GL_EXT_spirv_intrinsics : require
#endif
#define INPUTS 8
#include "tensor.glsl"

const Tensor A = 0, B = 1, A_ZERO = 2, B_ZERO = 3, SCALING = 4, FIRST_SIDE = 5;
const int RUN = MODE0;  // 16, 4 or 1: so many terms from a multiple of it are a vector of `a`.
const int WORDS = (RUN + 3) / 4;
const uint ONES = 0x01010101u;

ARGUMENTS {
  ivec2 a_zero_terms;
  ivec2 b_zero_terms;
  ivec2 tile;        // The binary logarithms of the work-items across a slice, and in all of it.
  int channel_step;  // How many channels lie between the entries of the batch.
  SHAPE_ARGUMENTS;
  ENDING_ARGUMENTS;
  WINDOW_ARGUMENTS;
};

#include "product_shape.glsl"
#include "sum_ending.glsl"

#ifdef DOT_PRODUCTS
// OpSDot with the capabilities DotProduct and DotProductInput4x8BitPacked. Format 0 is 4 x 8 bits.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018],
                  id = 4450)
int signed_dot(int a, int b, spirv_literal int format);

int dot_bytes(uint a, uint b) {
  return signed_dot(int(a), int(b), 0);
}
#else
int dot_bytes(uint a, uint b) {
  const ivec4 products = unpack_levels(a, INT8) * unpack_levels(b, INT8);
  return products.x + products.y + products.z + products.w;
}
#endif

shared ivec4 parts[4 * GROUP];

// WORDS words of a row's terms from k on, as they are stored.
uvec4 load_row(ivec4 row, int k, int end, uint padding) {
  uvec4 words = uvec4(padding);
  FOR_EACH(i, RUN == 1 ? 4 : 1) {
    const ivec4 place = row + locate_term(k + i);
    if (!is_real_term(k + i, end, place)) {
      continue;
    }
    if (RUN == 16) {
      words = load_quad(A, place.w >> 4);
    } else if (RUN == 4) {
      words.x = load_word(A, place.w >> 2);
    } else {
      words.x = bitfieldInsert(words.x, load_bits(A, place.w), 8 * i, 8);
    }
  }
  return words;
}

void main() {
  const int across = 1 << tile.x;
  const int cells = 1 << tile.y;
  const int quads = (COLUMN_COUNT + 3) >> 2;
  const int words = (DEPTH + 3) >> 2;
  const uint column_tiles = (quads + across - 1) >> tile.x;
  const int row_shift = tile.y - tile.x + 2;
  const uint row_tiles = ((ROW_COUNT - 1) >> row_shift) + 1;
  const int first_quad = int(group_index() % column_tiles) << tile.x;
  const int first_row = int(group_index() / column_tiles % row_tiles) << row_shift;
  const int entry = int(group_index() / column_tiles / row_tiles);
  const ivec2 origins = locate_entry(entry);
  const int matrix = origins.y * (words + 1) * quads;

  // Flipping its top bit makes a uint8 an int8 that is less by 128.
  const int stored_zero = load_zeros(A_ZERO, a_zero_terms, 0, 1).x;
  const uint padding = (stored_zero & 255) * ONES;
  const uint flip = type_of(A) == INT8 ? 0 : 128 * ONES;
  const int zero = stored_zero - int(flip & 128);
  const bool needs_row_sums = is_present(B_ZERO) || b_zero_terms.x != 0;

  // More than one turn only if the device allows fewer work-items than GROUP.
  [[dont_unroll]] for (int item = local_index(); item < GROUP; item += GROUP_SIZE) {
    const int quad = first_quad + (item & (across - 1));
    const int row = first_row + ((item & (cells - 1)) >> tile.x) * 4;
    if (quad >= quads || row >= ROW_COUNT) {
      continue;
    }
    const int begin = (item >> tile.y) * PART_DEPTH;
    const int end = min(begin + PART_DEPTH, DEPTH);
    ivec4 rows[4];
    ivec4 sums[4];
    ivec4 row_sums = ivec4(0);
    FOR_EACH(i, 4) {
      rows[i] = locate_row(row + i, origins.x);
      sums[i] = ivec4(0);
    }

    int k = begin;
    for (; k < end; k += 4 * WORDS) {
      uvec4 x[4];
      FOR_EACH(i, 4) {
        x[i] = load_row(rows[i], k, end, padding) ^ flip;
      }
      FOR_EACH(word, WORDS) {
        const uvec4 weights = load_quad(B, matrix + ((k >> 2) + word) * quads + quad);
        FOR_EACH(i, 4) FOR_EACH(j, 4) {
          sums[i][j] += dot_bytes(x[i][word], weights[j]);
        }
      }
      if (needs_row_sums) {
        FOR_EACH(word, WORDS) FOR_EACH(i, 4) {
          row_sums[i] += dot_bytes(x[i][word], ONES);
        }
      }
    }

    const ivec4 b_zeros = load_zeros(B_ZERO, b_zero_terms, entry * channel_step + 4 * quad,
                                     min(COLUMN_COUNT - 4 * quad, 4));
    FOR_EACH(i, 4) {
      parts[i * GROUP + item] = sums[i] - b_zeros * (row_sums[i] - zero * (k - begin));
    }
  }
  barrier();

  [[dont_unroll]] for (int result = local_index(); result < 4 * cells; result += GROUP_SIZE) {
    const int cell = result & (cells - 1);
    const int quad = first_quad + (cell & (across - 1));
    const int row = first_row + (cell >> tile.x) * 4 + (result >> tile.y);
    if (quad >= quads || row >= ROW_COUNT) {
      continue;
    }
    ivec4 sums = ivec4(load_quad(B, matrix + words * quads + quad)) * -zero;
    for (int item = cell; item < GROUP; item += cells) {
      sums += parts[(result >> tile.y) * GROUP + item];
    }
    const int column = 4 * quad;
    finish_sums(sums, entry * channel_step + column, result_index(entry, row, column),
                min(COLUMN_COUNT - column, 4));
  }
}

#version 450
// Attention with an online softmax. A group takes ROWS queries of one head, and goes through the
// keys GROUP at a time, so that no score reaches global memory. The groups' axes are all heads'
// queries, and blocks of columns of the result.
#define INPUTS 6
#include "tensor.glsl"

const Tensor QUERY = 0, KEY = 1, VALUE = 2, MASK = 3, KEEP = 4, FILL = 5;
const int RESULT = 5;  // Its view.
const int PACKED = MODE0;  // Has KEY and VALUE added if they are whole, aligned fours.

const int BATCH = 8;         // How many loads are started before the first is used.
const int QUERY_ROOM = 512;  // In vectors. The host has the same number.
const int ROWS_A_ROUND = ROWS < 4 ? ROWS : 4;

ARGUMENTS {
  // For each operand, the strides of the four axes that lead from head to head, and then those of
  // rows and of columns, and the offset.
  ivec4 views[12];
  ivec4 heads;
  ivec4 sizes;      // Queries, keys, depth and width.
  int column_bits;  // A block has 1 << column_bits vectors, from BATCH to GROUP.
  float scale;
  int zero_nans;
};

#include "max_or_sum.glsl"

shared vec4 room[QUERY_ROOM];  // The queries as [vectors][ROWS], and at the end each item's sums.
shared float weights[GROUP * ROWS];  // [key][row]
shared float factors[ROWS];

ivec4 head;
int first_row;
float scores[ROWS];
vec4 sums[ROWS];
vec4 batch[BATCH];

int column_stride(int view) {
  return views[2 * view + 1].y;
}

int index_of(int view, int row, int column) {
  const ivec4 offsets = views[2 * view] * head;
  const ivec4 steps = views[2 * view + 1];
  return offsets.x + offsets.y + offsets.z + offsets.w + steps.z + row * steps.x + column * steps.y;
}

// In one of the group's rows. Past the last query, that one is found again.
int index_in_row(int view, int row, int column) {
  return index_of(view, min(first_row + row, sizes.x - 1), column);
}

// Fours of elements at (row, column) `at` and then `gap` apart, with zeros beyond `extents`.
void load_batch(Tensor tensor, ivec2 at, ivec2 gap, ivec2 extents) {
  const int first = index_of(tensor, at.x, at.y);
  const int stride = index_of(tensor, gap.x, gap.y) - index_of(tensor, 0, 0);
  FOR_EACH(i, BATCH) {
    const ivec2 left = extents - at - i * gap;
    const int count = left.x > 0 ? left.y : 0;
    if ((PACKED & tensor) != 0) {
      batch[i] = count > 0 ? load_vector(tensor, (first >> 2) + i * (stride >> 2)) : vec4(0.0);
    } else {
      batch[i] = load_spaced(tensor, first + i * stride, column_stride(tensor), count, 0.0);
    }
  }
}

void multiply_key(int key) {
  FOR_EACH(r, ROWS) {
    scores[r] = 0.0;
  }
  for (int d = 0; d < sizes.z; d += 4 * BATCH) {
    load_batch(KEY, ivec2(key, d), ivec2(0, 4), sizes.yz);
    FOR_EACH(i, BATCH) FOR_EACH(r, ROWS) {
      const vec4 query = room[((d >> 2) + i) * ROWS + r];
      FOR_EACH(t, 4) {
        scores[r] += query[t] * batch[i][t];
      }
    }
  }
}

// Leaves the masked scores of this item's key in `weights`.
void score_key(int key) {
  const bool is_inside = key < sizes.y;
  float terms[ROWS];
  FOR_EACH(r, ROWS) {
    terms[r] = is_present(MASK) && is_inside ? load_real(MASK, index_in_row(MASK, r, key)) : 0.0;
  }
  barrier();
  multiply_key(key);
  FOR_EACH(r, ROWS) {
    float score = scores[r] * scale;
    if (is_present(KEEP) && is_inside && load_bits(KEEP, index_in_row(KEEP, r, key)) == 0) {
      score = load_real(FILL, 0);
    }
    weights[local_index() * ROWS + r] = is_inside ? score + terms[r] : -INFINITY;
  }
  barrier();
}

// Adds four columns of the values, weighted, for every `stride`th key of a tile from `first` on.
void add_values(int tile, int first, int stride, int column) {
  for (int k = first; k < min(sizes.y - tile, GROUP); k += BATCH * stride) {
    load_batch(VALUE, ivec2(tile + k, column), ivec2(stride, 0), sizes.yw);
    FOR_EACH(i, BATCH) FOR_EACH(r, ROWS) {
      sums[r] += weights[(k + i * stride) * ROWS + r] * batch[i];
    }
  }
}

// Adds up the sums of the items that had the same columns, a few rows at a time.
void store_results(int first_column) {
  const int columns = 1 << column_bits;
  [[dont_unroll]] for (int done = 0; done < ROWS; done += ROWS_A_ROUND) {
    FOR_EACH(r, ROWS_A_ROUND) {
      room[r * GROUP + local_index()] = sums[r];
    }
    FOR_EACH(r, ROWS - ROWS_A_ROUND) {
      sums[r] = sums[r + ROWS_A_ROUND];
    }
    barrier();
    for (int i = local_index(); i < ROWS_A_ROUND * columns; i += GROUP) {
      const int r = i >> column_bits;
      const int vector = i & (columns - 1);
      const int row = first_row + done + r;
      const int column = first_column + 4 * vector;
      if (row < sizes.x && column < sizes.w) {
        vec4 sum = vec4(0.0);
        for (int share = vector; share < GROUP; share += columns) {
          sum += room[r * GROUP + share];
        }
        store_spaced(index_of(RESULT, row, column), column_stride(RESULT), sizes.w - column,
                     sum * factors[done + r]);
      }
    }
    barrier();
  }
}

void main() {
  const int item = local_index();
  const uint row_blocks = uint(sizes.x + ROWS - 1) / ROWS;
  first_row = int(group_index() % row_blocks) * ROWS;
  uint rest = group_index() / row_blocks;
  FOR_EACH(axis, 4) {
    head[axis] = int(rest % heads[axis]);
    rest /= heads[axis];
  }

  // An item has three parts to play: one key's scores, a share of one row's softmax, and four
  // columns of every row's result for a share of the keys.
  const Team team = join_team(ivec2(GROUP / ROWS, 1));
  const int first_column = 4 * int(gl_WorkGroupID.y << column_bits);
  const int column = first_column + 4 * (item & ((1 << column_bits) - 1));

  const int vectors = (sizes.z + 4 * BATCH - 1) / (4 * BATCH) * BATCH;
  for (int i = item; i < vectors * ROWS; i += GROUP) {
    const int d = i / ROWS * 4;
    room[i] = load_spaced(QUERY, index_in_row(QUERY, i % ROWS, d), column_stride(QUERY),
                          sizes.z - d, 0.0);
  }

  float greatest = -INFINITY;
  float total = 0.0;
  FOR_EACH(r, ROWS) {
    sums[r] = vec4(0.0);
  }
  // Without keys there is still one tile, in which nothing is inside.
  for (int tile = 0; tile < max(sizes.y, 1); tile += GROUP) {
    score_key(tile + item);
    float most = greatest;
    FOR_EACH(i, ROWS) {
      most = max_number(most, weights[item + i * GROUP]);
    }
    most = combine_team(team, most, TEAM_MAX);

    // A row that is masked so far may yet meet a key that is not. A NaN goes only into the total,
    // so that zero_nans can still clear the sums.
    const float shift = most == -INFINITY ? 0.0 : most;
    const float factor = exponential(vec4(greatest - shift)).x;
    greatest = most;
    total *= factor;
    FOR_EACH(i, ROWS) {
      const float weight = exponential(vec4(weights[item + i * GROUP] - shift)).x;
      total += weight;
      weights[item + i * GROUP] = is_nan(weight) ? 0.0 : weight;
    }
    if (item < ROWS) {
      factors[item] = is_nan(factor) ? 0.0 : factor;
    }
    barrier();

    FOR_EACH(r, ROWS) {
      sums[r] *= factors[r];
    }
    add_values(tile, item >> column_bits, GROUP >> column_bits, column);
  }

  barrier();
  total = combine_team(team, total, TEAM_SUM);
  if (item < ROWS) {
    const float nothing = zero_nans != 0 || sizes.y == 0 ? 0.0 : NAN;
    factors[item] = total > 0.0 && !is_nan(total) ? 1.0 / total : nothing;
  }
  store_results(first_column);
}

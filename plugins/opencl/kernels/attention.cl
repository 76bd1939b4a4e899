// Attention with an online softmax. A group of GROUP work-items takes ROWS queries of one head, and
// goes through the keys GROUP at a time, so that no score reaches global memory.
#include "max_or_sum.cl"
#include "spaced.cl"

// How many loads are started before the first is used.
#define BATCH 8
// In float4. The host has the same number.
#define QUERY_ROOM 512
#define ROWS_A_ROUND (ROWS < 4 ? ROWS : 4)

// A view has the strides of the four axes that lead from head to head, those of rows and of
// columns, and the offset.
#define VIEW_PARAMETERS(name) TENSOR_PARAMETERS(name), int8 name##_view
#define MATRIX(name) PACKED_MATRIX(name, false)
#define PACKED_MATRIX(name, is_packed) make_matrix(TENSOR(name), name##_view, head, is_packed)

typedef struct {
  Tensor tensor;
  int origin;
  int row_stride;
  int column_stride;
  bool is_packed;  // Whole, aligned fours of float32 or float16.
} Matrix;

INLINE Matrix make_matrix(Tensor tensor, int8 view, int4 head, bool is_packed) {
  const int4 offsets = view.lo * head;
  Matrix matrix;
  matrix.tensor = tensor;
  matrix.origin = view.s6 + offsets.x + offsets.y + offsets.z + offsets.w;
  matrix.row_stride = view.s4;
  matrix.column_stride = view.s5;
  matrix.is_packed = is_packed;
  return matrix;
}

INLINE int index_of(Matrix matrix, int row, int column) {
  return matrix.origin + row * matrix.row_stride + column * matrix.column_stride;
}

// Fours of elements at (row, column) `at` and then `step` apart, with zeros beyond `extents`.
INLINE void load_batch(float4* batch, Matrix matrix, int2 at, int2 step, int2 extents) {
  const int first = index_of(matrix, at.x, at.y) >> 2;
  const int stride = (step.x * matrix.row_stride + step.y) >> 2;
#define IS_INSIDE(i) (at.x + (i) * step.x < extents.x && at.y + (i) * step.y < extents.y)
  if (matrix.is_packed && matrix.tensor.type == FLOAT32) {
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      batch[i] = IS_INSIDE(i) ? ELEMENTS(float4, matrix.tensor)[first + i * stride] : 0.0f;
    }
  } else if (matrix.is_packed) {
    ushort4 bits[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      bits[i] = IS_INSIDE(i) ? ELEMENTS(ushort4, matrix.tensor)[first + i * stride] : (ushort4)(0);
    }
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      const ushort4 four = bits[i];
      batch[i] = vloada_half4(0, (const __private half*)&four);
    }
  } else {
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      batch[i] = 0.0f;
    }
    // Shifting the batch, unlike indexing it, leaves it in registers.
#pragma unroll 1
    for (int i = BATCH - 1; i >= 0; --i) {
#pragma unroll
      for (int j = BATCH - 1; j > 0; --j) {
        batch[j] = batch[j - 1];
      }
      const int2 place = at + i * step;
      batch[0] = IS_INSIDE(i) ? load_spaced(matrix.tensor, index_of(matrix, place.x, place.y),
                                            matrix.column_stride, extents.y - place.y, 0.0f)
                              : 0.0f;
    }
  }
}

// The products of one key with the group's queries, which are [fours of the depth][ROWS].
INLINE void multiply_key(float* scores, const __local float4* queries, Matrix key, int position,
                         int keys, int depth) {
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    scores[r] = 0.0f;
  }
  for (int d = 0; d < depth; d += 4 * BATCH) {
    float4 batch[BATCH];
    load_batch(batch, key, (int2)(position, d), (int2)(0, 4), (int2)(keys, depth));
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        const float4 query = queries[(d / 4 + i) * ROWS + r];
        scores[r] += query.x * batch[i].x;
        scores[r] += query.y * batch[i].y;
        scores[r] += query.z * batch[i].z;
        scores[r] += query.w * batch[i].w;
      }
    }
  }
}

// Adds to `sums` four columns of the values, weighted, for every `stride`th key of a tile from
// `first` on. The tile starts at key `tile`, and `weights` is [GROUP][ROWS].
INLINE void add_values(float4* sums, const __local float* weights, Matrix value, int tile,
                       int first, int stride, int column, int2 extents) {
  const int count = min(extents.x - tile, GROUP);
  for (int k = first; k < count; k += BATCH * stride) {
    float4 batch[BATCH];
    load_batch(batch, value, (int2)(tile + k, column), (int2)(stride, 0), extents);
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        sums[r] += weights[(k + i * stride) * ROWS + r] * batch[i];
      }
    }
  }
}

// `sizes` is queries, keys, depth and width. The groups' axes are all heads' queries, and blocks of
// 4 << column_bits columns of the result; 1 << column_bits is from BATCH to GROUP. `packed` has
// a bit for the keys and one for the values.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void attention(
    VIEW_PARAMETERS(query), VIEW_PARAMETERS(key), VIEW_PARAMETERS(value), VIEW_PARAMETERS(mask),
    VIEW_PARAMETERS(keep), VIEW_PARAMETERS(y), TENSOR_PARAMETERS(fill), int4 heads, int4 sizes,
    int column_bits, float scale, int zero_nans, int packed) {
  __local float4 room[QUERY_ROOM];  // The queries, and at the end each item's sums.
  __local float weights[GROUP * ROWS] __attribute__((aligned(16)));
  __local float factors[ROWS];
  __local Partial team_room[2 * GROUP];

  const int item = get_local_id(0);
  const int row_blocks = (sizes.x + ROWS - 1) / ROWS;
  const int first_row = (uint)get_group_id(0) % row_blocks * ROWS;
  const int last_row = sizes.x - 1;
  const int keys = sizes.y;
  const int depth = sizes.z;
  const int width = sizes.w;
  const uint head_x = (uint)get_group_id(0) / row_blocks;
  const uint head_y = head_x / heads.x;
  const uint head_z = head_y / heads.y;
  const int4 head = (int4)(head_x % heads.x, head_y % heads.y, head_z % heads.z, head_z / heads.z);
  const Matrix query = MATRIX(query);
  const Matrix mask = MATRIX(mask);
  const Matrix keep = MATRIX(keep);
  const Matrix y = MATRIX(y);

  // An item has three parts to play: one key's scores, a share of one row's softmax, and four
  // columns of every row's result for a share of the keys.
  const Team team = join_team((int2)(GROUP / ROWS, true), GROUP);
  const int columns = 1 << column_bits;
  const int first_column = 4 * columns * get_group_id(1);
  const int shares = GROUP >> column_bits;

  const int padded_fours = (depth + 4 * BATCH - 1) / (4 * BATCH) * BATCH;
  for (int i = item; i < padded_fours * ROWS; i += GROUP) {
    const int d = i / ROWS * 4;
    const int index = index_of(query, min(first_row + i % ROWS, last_row), d);
    room[i] =
        d < depth ? load_spaced(query.tensor, index, query.column_stride, depth - d, 0.0f) : 0.0f;
  }
  const float filling = keep.tensor.type != 0 ? load_real(TENSOR(fill), 0) : 0.0f;

  float greatest = -INFINITY;
  float total = 0.0f;
  float4 sums[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    sums[r] = 0.0f;
  }

  // Without keys there is still one tile, in which nothing is inside.
  int tile = 0;
  do {
    const int position = tile + item;
    const bool is_inside = position < keys;
    float terms[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const int index = index_of(mask, min(first_row + r, last_row), position);
      terms[r] = is_inside && mask.tensor.type == FLOAT32 ? ELEMENTS(float, mask.tensor)[index] : 0;
    }
    if (is_inside && mask.tensor.type > FLOAT32) {
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        terms[r] = load_real(mask.tensor, index_of(mask, min(first_row + r, last_row), position));
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float scores[ROWS];
    multiply_key(scores, room, PACKED_MATRIX(key, packed & 1), position, keys, depth);
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const bool is_kept = keep.tensor.type == 0 || !is_inside ||
                           keep.tensor.data[index_of(keep, min(first_row + r, last_row), position)];
      const float score = (is_kept ? scores[r] * scale : filling) + terms[r];
      weights[item * ROWS + r] = is_inside ? score : -INFINITY;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float most = greatest;
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      most = fmax(most, weights[item + i * GROUP]);
    }
    most = combine_team(team, most, TEAM_MAX, team_room);
    // A row that is masked so far may yet meet a key that is not. A NaN goes only into the total,
    // so that zero_nans can still clear the sums.
    const float shift = most == -INFINITY ? 0.0f : most;
    const float factor = exp(greatest - shift);
    greatest = most;
    total *= factor;
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      const float weight = exp(weights[item + i * GROUP] - shift);
      total += weight;
      weights[item + i * GROUP] = fmax(weight, 0.0f);
    }
    if (item < ROWS) {
      factors[item] = fmax(factor, 0.0f);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      sums[r] *= factors[r];
    }
    add_values(sums, weights, PACKED_MATRIX(value, packed & 2), tile, item >> column_bits,
               shares, first_column + 4 * (item & (columns - 1)), (int2)(keys, width));
    tile += GROUP;
  } while (tile < keys);

  total = combine_team(team, total, TEAM_SUM, team_room);
  if (item < ROWS) {
    factors[item] = total > 0.0f ? 1.0f / total : zero_nans || keys == 0 ? 0.0f : NAN;
  }
#pragma unroll 1
  for (int done = 0; done < ROWS; done += ROWS_A_ROUND) {
#pragma unroll
    for (int r = 0; r < ROWS_A_ROUND; ++r) {
      room[r * GROUP + item] = sums[r];
    }
#pragma unroll
    for (int r = ROWS_A_ROUND; r < ROWS; ++r) {
      sums[r - ROWS_A_ROUND] = sums[r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < ROWS_A_ROUND * columns; i += GROUP) {
      const int r = i >> column_bits;
      const int four = i & (columns - 1);
      const int row = first_row + done + r;
      const int column = first_column + 4 * four;
      if (row <= last_row && column < width) {
        float4 sum = 0.0f;
#pragma unroll 4
        for (int share = 0; share < shares; ++share) {
          sum += room[r * GROUP + share * columns + four];
        }
        store_spaced(y.tensor, index_of(y, row, column), y.column_stride, width - column,
                     sum * factors[done + r]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

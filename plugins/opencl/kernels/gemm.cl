// What the two float product kernels share. Needs A_VECTORS, ITEM_ROWS and ITEM_COLUMNS too.
//
// The second axis of the launch is the part of the sum. With HALF_MATH, 16 terms or fewer are summed
// in float16 before they join a float32 sum.
#include "epilogue.cl"
#include "operands.cl"
#include "product_shape.cl"

#ifdef FILTER_SIZE
#define AND_FILTER_PARAMETERS , TENSOR_PARAMETERS(filter), float4 activation
#else
#define AND_FILTER_PARAMETERS
#endif

#define GEMM_PARAMETERS                                          \
  OPERAND_PARAMETERS, TENSOR_PARAMETERS(bias), SHAPE_PARAMETERS, \
      EPILOGUE_PARAMETERS AND_WINDOW_PARAMETERS AND_FILTER_PARAMETERS

#define ITEM_VECTORS (ITEM_COLUMNS / 4)
#define B_PITCH ((COLUMNS + 3) >> 2)  // In vectors.
#define B_SIZE (B_PITCH * ((DEPTH + 3) & ~3))

// Sets values[i], for each i below `count`, to terms k to k + 3 of the row at places[i]. Those from
// `end` on are zeros.
#ifdef FILTER_SIZE
// The terms are the results of a depthwise convolution over `a`. Its filter has a row for each tap
// and then the bias, and `activation` has a Clip's bounds and whether HardSwish follows.
#define LOAD_ROWS(values, places, count, k, end)                                        \
  FOR_EACH(i, count) values[i] = 0.0f;                                                  \
  if ((k) < (end)) {                                                                    \
    __global const float4* weights = ELEMENTS(float4, TENSOR(filter)) + ((k) >> 2);     \
    FOR_EACH(i, count) values[i] = weights[FILTER_SIZE * FILTER_SIZE * (DEPTH >> 2)];   \
    FOR_EACH(tap, FILTER_SIZE * FILTER_SIZE) {                                          \
      const int x = tap % FILTER_SIZE * dilations.x;                                    \
      const int y = tap / FILTER_SIZE * dilations.y;                                    \
      const float4 weight = weights[tap * (DEPTH >> 2)];                                \
      FOR_EACH(i, count) {                                                              \
        const int4 place = places[i] + (int4)(x, y, 0, (y * input.x + x) * DEPTH + (k)); \
        values[i] += weight * (IS_INSIDE(place) ? LOAD_A(place.w >> 2) : (float4)(0));  \
      }                                                                                 \
    }                                                                                   \
    FOR_EACH(i, count) {                                                                \
      values[i] = clip(values[i], activation.x, activation.y);                          \
      if (activation.z != 0) {                                                          \
        values[i] *= clip(values[i] * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);                \
      }                                                                                 \
    }                                                                                   \
  }
#elif A_VECTORS
#define LOAD_ROWS(values, places, count, k, end)                                  \
  {                                                                               \
    const int4 term = LOCATE_TERM(k);                                             \
    FOR_EACH(i, count) {                                                          \
      const int4 place = places[i] + term;                                        \
      values[i] = ((k) < (end)) & IS_INSIDE(place) ? LOAD_A(place.w >> 2) : (Real4)(0); \
    }                                                                             \
  }
#else
#define LOAD_ROWS(values, places, count, k, end)                                         \
  FOR_EACH(lane, 4) {                                                                    \
    const int4 term = LOCATE_TERM((k) + lane);                                           \
    Tensor typed = TENSOR(a);                                                            \
    typed.type = A_TYPE;                                                                 \
    FOR_EACH(i, count) {                                                                 \
      const int4 place = places[i] + term;                                               \
      const bool is_real_term = ((k) + lane < (end)) & IS_INSIDE(place);                 \
      const Real value = (Real)(is_real_term ? load_real(typed, place.w) : 0.0f);        \
      values[i] = lane == 0 ? (Real4)(value) : (Real4)(values[i].yzw, value);            \
    }                                                                                    \
  }
#endif

// sums[i][j] += dot(rows[i], columns[0..3][j])
#define MULTIPLY(sums, rows, columns)                \
  FOR_EACH(i, ITEM_ROWS) FOR_EACH(j, ITEM_VECTORS) { \
    sums[i][j] += rows[i].x * columns[0][j];         \
    sums[i][j] += rows[i].y * columns[1][j];         \
    sums[i][j] += rows[i].z * columns[2][j];         \
    sums[i][j] += rows[i].w * columns[3][j];         \
  }

#if HALF_MATH
#define BEGIN_RUN(sums)                       \
  Real4 run_sums[ITEM_ROWS][ITEM_VECTORS];    \
  FOR_EACH(i, ITEM_ROWS) FOR_EACH(j, ITEM_VECTORS) run_sums[i][j] = (Real4)(0)
#define ADD_TO_RUN(sums, rows, columns) MULTIPLY(run_sums, rows, columns)
#define END_RUN(sums) \
  FOR_EACH(i, ITEM_ROWS) FOR_EACH(j, ITEM_VECTORS) sums[i][j] += to_floats(run_sums[i][j])
#else
#define BEGIN_RUN(sums)
#define ADD_TO_RUN(sums, rows, columns) MULTIPLY(sums, rows, columns)
#define END_RUN(sums)
#endif

// The parts of a split sum lie one after another in the output, and the first has the bias.
#define STORE(sum, entry, row, column)                                                      \
  if ((row) < ROWS && (column) < COLUMNS) {                                                 \
    const int count = min(COLUMNS - (column), 4);                                           \
    const int part = get_group_id(1);                                                       \
    if (TENSOR(bias).type != 0 && part == 0) {                                              \
      sum += load_reals(TENSOR(bias), (entry) * COLUMNS + (column), count);                 \
    }                                                                                       \
    FINISH(sum, part * BATCH * ROWS * COLUMNS + RESULT_INDEX(entry, row, column), count);   \
  }

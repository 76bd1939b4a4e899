#include "epilogue.cl"
#include "spaced.cl"

typedef float2 Partial;

INLINE Partial combine(Partial a, Partial b, int operation) {
  return a + b;
}

#include "team.cl"

INLINE float4 load_optional(Tensor tensor, int index, int length, float absent) {
  return tensor.type != 0 && index < length ? load_spaced(tensor, index, 1, length - index, absent)
                                            : (float4)(absent);
}

// LayerNorm if it `centers`, or else RmsNorm. A team takes a row.
__kernel void normalize_rows(int2 team_shape, int rows, TENSOR_PARAMETERS(x),
                             TENSOR_PARAMETERS(scale), TENSOR_PARAMETERS(bias), int row_length,
                             int centers, float epsilon, EPILOGUE_PARAMETERS) {
  __local Partial room[2 * MOST_ITEMS];
  const Team team = join_team(team_shape, get_local_size(0));
  const int length = team.line < rows ? row_length : 0;
  const int start = min(team.line, rows - 1) * row_length;
  const int first = 4 * team.lane;
  const int step = 4 * team.size;

  // Asked for now, so that they arrive while the statistics are computed.
  float4 factors = load_optional(TENSOR(scale), first, length, 1.0f);
  float4 terms = load_optional(TENSOR(bias), first, length, 0.0f);

  float4 sums = 0.0f;
  for (int i = first; centers && i < length; i += step) {
    sums += load_spaced(TENSOR(x), start + i, 1, length - i, 0.0f);
  }
  const float mean = combine_team(team, (float2)(sum_of(sums), 0.0f), 0, room).x / row_length;

  // The deviations' own mean is what rounding took from a large mean.
  float4 squares = 0.0f;
  sums = 0.0f;
  for (int i = first; i < length; i += step) {
    const float4 deviations = load_spaced(TENSOR(x), start + i, 1, length - i, mean) - mean;
    sums += deviations;
    squares += deviations * deviations;
  }
  const float2 moments =
      combine_team(team, (float2)(sum_of(sums), sum_of(squares)), 0, room) / (float)row_length;
  const float rest = centers ? moments.x : 0.0f;
  const float variance = moments.y - rest * rest;
  const float gain = rsqrt((variance < 0.0f ? 0.0f : variance) + epsilon);

  for (int i = first; i < length; i += step) {
    const float4 deviations = load_spaced(TENSOR(x), start + i, 1, length - i, 0.0f) - mean - rest;
    FINISH(deviations * gain * factors + terms, start + i, min(length - i, 4));
    factors = load_optional(TENSOR(scale), i + step, length, 1.0f);
    terms = load_optional(TENSOR(bias), i + step, length, 0.0f);
  }
}

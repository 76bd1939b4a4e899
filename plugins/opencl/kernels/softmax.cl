#include "max_or_sum.cl"
#include "spaced.cl"

// Along the middle axis of [lines / inner, line_length, inner]. A team takes a line.
__kernel void softmax(int2 team_shape, int lines, TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y),
                      int line_length, int inner, int is_logarithmic) {
  __local Partial room[2 * MOST_ITEMS];
  const Team team = join_team(team_shape, get_local_size(0));
  const int length = team.line < lines ? line_length : 0;
  const int line = min(team.line, lines - 1);
  const int start = line / inner * line_length * inner + line % inner;
  const int first = 4 * team.lane;
  const int step = 4 * team.size;

  float4 most = -INFINITY;
  for (int i = first; i < length; i += step) {
    most = fmax(most, load_spaced(TENSOR(x), start + i * inner, inner, length - i, -INFINITY));
  }
  const float greatest =
      combine_team(team, fmax(fmax(most.x, most.y), fmax(most.z, most.w)), TEAM_MAX, room);

  float4 sums = 0.0f;
  for (int i = first; i < length; i += step) {
    sums += exp(load_spaced(TENSOR(x), start + i * inner, inner, length - i, -INFINITY) - greatest);
  }
  const float sum = combine_team(team, sum_of(sums), TEAM_SUM, room);

  const float norm = is_logarithmic ? log(sum) : 1.0f / sum;
  for (int i = first; i < length; i += step) {
    const float4 shifted =
        load_spaced(TENSOR(x), start + i * inner, inner, length - i, 0.0f) - greatest;
    store_spaced(TENSOR(y), start + i * inner, inner, length - i,
                 is_logarithmic ? shifted - norm : exp(shifted) * norm);
  }
}

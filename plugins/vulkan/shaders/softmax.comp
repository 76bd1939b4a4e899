#version 450
// Along the middle axis of [lines / inner, line_length, inner]. A team takes a line.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;

ARGUMENTS {
  TEAM_ARGUMENTS;
  int line_length;
  int inner;
  int is_logarithmic;
};

#include "max_or_sum.glsl"

void main() {
  const Team team = join_team(team_shape);
  const int end = team.line < lines ? line_length : 0;
  const int start = team.line / inner * line_length * inner + team.line % inner;
  const int first = 4 * team.lane;
  const int gap = 4 * team.size;

  vec4 most = vec4(-INFINITY);
  for (int i = first; i < end; i += gap) {
    most = max_number(most, load_spaced(X, start + i * inner, inner, end - i, -INFINITY));
  }
  most.xy = max(most.xy, most.zw);
  const float greatest = combine_team(team, max(most.x, most.y), TEAM_MAX);

  vec4 sums = vec4(0.0);
  for (int i = first; i < end; i += gap) {
    sums += exponential(load_spaced(X, start + i * inner, inner, end - i, -INFINITY) - greatest);
  }
  const float sum = combine_team(team, sum_of(sums), TEAM_SUM);

  const float norm = is_nan(sum) ? sum : is_logarithmic != 0 ? log(sum) : 1.0 / sum;
  for (int i = first; i < end; i += gap) {
    precise const vec4 shifted = load_spaced(X, start + i * inner, inner, end - i, 0.0) - greatest;
    store_spaced(start + i * inner, inner, end - i,
                 is_logarithmic != 0 ? shifted - norm : exp(shifted) * norm);
  }
}

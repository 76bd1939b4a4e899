#include "order.cl"

// An element's rank, then its claim among equals.
typedef long2 Partial;

INLINE Partial combine(Partial a, Partial b, int operation) {
  return a.x > b.x || (a.x == b.x && a.y > b.y) ? a : b;
}

#include "team.cl"

// Along the middle axis of [lines / inner, line_length, inner]. A team takes a line.
__kernel void arg_reduce(int2 team_shape, int lines, TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y),
                         int line_length, int inner, int wants_least, int wants_last) {
  __local Partial room[2 * MOST_ITEMS];
  const Team team = join_team(team_shape, get_local_size(0));
  const int length = team.line < lines ? line_length : 0;
  const int line = min(team.line, lines - 1);
  const int start = line / inner * line_length * inner + line % inner;

  Partial best = LONG_MIN;
  for (int i = team.lane; i < length; i += team.size) {
    const long rank = load_rank(TENSOR(x), start + i * inner, wants_least);
    best = combine(best, (long2)(rank, (long)(wants_last ? i : -i)), 0);
  }
  best = combine_team(team, best, 0, room);
  if (team.lane == 0 && team.line < lines) {
    ELEMENTS(long, TENSOR(y))[line] = line_length == 0 ? 0 : abs(best.y);
  }
}

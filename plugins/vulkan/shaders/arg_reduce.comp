#version 450
// Along the middle axis of [lines / inner, line_length, inner]. A team takes a line.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;

ARGUMENTS {
  TEAM_ARGUMENTS;
  int line_length;
  int inner;
  int wants_least;
  int wants_last;
};

#include "order.glsl"

// An element's rank, then its claim among equals.
#define Partial uvec3

Partial combine(Partial a, Partial b, int operation) {
  return (a.xy == b.xy ? int(b.z) < int(a.z) : is_less(b.xy, a.xy, INT64)) ? a : b;
}

#include "team.glsl"

void main() {
  const Team team = join_team(team_shape);
  const int end = team.line < lines ? line_length : 0;
  const int start = team.line / inner * line_length * inner + team.line % inner;

  Partial best = Partial(SIGN_BIT, SIGN_BIT.y);
  for (int i = team.lane; i < end; i += team.size) {
    const Wide rank = load_rank(X, start + i * inner, wants_least != 0);
    best = combine(best, Partial(rank, wants_last != 0 ? i : -i), 0);
  }
  best = combine_team(team, best, 0);
  if (team.lane == 0 && team.line < lines) {
    store_integer(team.line, widen(line_length == 0 ? 0 : abs(int(best.z))));
  }
}

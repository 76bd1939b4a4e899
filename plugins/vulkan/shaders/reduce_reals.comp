#version 450
// Reduces [outer, length, inner] to [outer, parts, inner]. A team takes four neighbouring results,
// or one if inner is 1.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;
const int SUM = 0, PRODUCT = 1, MAXIMUM = 2, MINIMUM = 3;
const int OPERATION = MODE0;

ARGUMENTS {
  TEAM_ARGUMENTS;
  ivec4 sizes;  // Length, inner, parts and a part's length.
  int divisor;
  float identity;
};

#include "reals.glsl"

#define Partial vec4

Partial combine(Partial a, Partial b, int operation) {
  if (operation <= PRODUCT) {
    return operation == SUM ? a + b : a * b;
  }
  return keep_nans(a, keep_nans(b, operation == MAXIMUM ? max(a, b) : min(a, b)));
}

#include "team.glsl"

void main() {
  const Team team = join_team(team_shape);
  const int inner = sizes.y;
  const int quads = (inner + 3) / 4;
  const int slab = team.line / quads;
  const int column = 4 * (team.line % quads);
  const int begin = slab % sizes.z * sizes.w;
  const int end = team.line < lines ? min(sizes.w, sizes.x - begin) : 0;
  const int start = (slab / sizes.z * sizes.x + begin) * inner + column;

  const int taken = inner == 1 ? 4 : 1;
  vec4 total = vec4(identity);
  for (int i = team.lane * taken; i < end; i += team.size * taken) {
    const int count = inner == 1 ? end - i : inner - column;
    total = combine(total, load_spaced(X, start + i * inner, 1, count, identity), OPERATION);
  }
  total = combine_team(team, total, OPERATION);
  if (team.lane == 0 && team.line < lines) {
    if (inner == 1) {
      total = combine(total, total.zwxy, OPERATION);
      total = combine(total, total.yxwz, OPERATION);
    }
    store_reals(slab * inner + column, inner - column, divisor == 1 ? total : total / divisor);
  }
}

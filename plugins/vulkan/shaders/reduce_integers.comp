#version 450
// As reduce_reals.comp, for integers and bool. A team takes one result.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;
const int SUM = 0, PRODUCT = 1, MAXIMUM = 2, MINIMUM = 3;
const int OPERATION = MODE0;

ARGUMENTS {
  TEAM_ARGUMENTS;
  ivec4 sizes;
  int divisor;
  uvec2 identity;
};

#include "integers.glsl"

#define Partial Wide

Partial combine(Partial a, Partial b, int operation) {
  if (operation <= PRODUCT) {
    return operation == SUM ? add(a, b) : multiply(a, b);
  }
  return is_less(a, b, type_of(X)) == (operation == MAXIMUM) ? b : a;
}

#include "team.glsl"

void main() {
  const Team team = join_team(team_shape);
  const int inner = sizes.y;
  const int slab = team.line / inner;
  const int begin = slab % sizes.z * sizes.w;
  const int end = team.line < lines ? min(sizes.w, sizes.x - begin) : 0;
  const int start = (slab / sizes.z * sizes.x + begin) * inner + team.line % inner;

  Wide total = identity;
  for (int i = team.lane; i < end; i += team.size) {
    total = combine(total, load_integer(X, start + i * inner), OPERATION);
  }
  total = combine_team(team, total, OPERATION);
  if (team.lane == 0 && team.line < lines) {
    const int type = is_signed(type_of(X)) ? INT64 : UINT64;
    store_integer(team.line, divisor > 1 ? divide(total, widen(divisor), type) : total);
  }
}

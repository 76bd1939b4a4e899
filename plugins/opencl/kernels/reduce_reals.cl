#include "spaced.cl"

enum { SUM, PRODUCT, MAXIMUM, MINIMUM };

typedef float4 Partial;

INLINE Partial combine(Partial a, Partial b, int operation) {
  if (operation <= PRODUCT) {
    return operation == SUM ? a + b : a * b;
  }
  return (operation == MAXIMUM ? a > b : a < b) | isnan(a) ? a : b;
}

#include "team.cl"

// Reduces [outer, length, inner] to [outer, parts, inner], where `sizes` is length, inner, parts
// and a part's length. A team takes four neighbouring results, or one if inner is 1.
__kernel void reduce_reals(int2 team_shape, int lines, TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y),
                           int4 sizes, int operation, int divisor, float identity) {
  __local Partial room[2 * MOST_ITEMS];
  const Team team = join_team(team_shape, get_local_size(0));
  const int inner = sizes.y;
  const int quads = (inner + 3) / 4;
  const int line = min(team.line, lines - 1);
  const int slab = line / quads;
  const int column = 4 * (line % quads);
  const int begin = slab % sizes.z * sizes.w;
  const int length = team.line < lines ? min(sizes.w, sizes.x - begin) : 0;
  const int start = (slab / sizes.z * sizes.x + begin) * inner + column;

  const int taken = inner == 1 ? 4 : 1;
  float4 total = identity;
  for (int i = team.lane * taken; i < length; i += team.size * taken) {
    const int count = inner == 1 ? length - i : inner - column;
    const float4 values = load_spaced(TENSOR(x), start + i * inner, 1, count, identity);
    total = combine(total, values, operation);
  }
  total = combine_team(team, total, operation, room);
  if (team.lane == 0 && team.line < lines) {
    if (inner == 1) {
      total = combine(total, total.zwxy, operation);
      total = combine(total, total.yxwz, operation);
    }
    store_reals(TENSOR(y), slab * inner + column, min(inner - column, 4),
                divisor == 1 ? total : total / (float)divisor);
  }
}

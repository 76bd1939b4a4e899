#include "tensor.cl"

enum { SUM, PRODUCT, MAXIMUM, MINIMUM };

typedef ulong Partial;

INLINE Partial combine(Partial a, Partial b, int operation) {
  if (operation <= PRODUCT) {
    return operation == SUM ? a + b : a * b;
  }
  return operation == MAXIMUM ? max(a, b) : min(a, b);
}

#include "team.cl"

// As reduce_reals, for integers and bool. A team takes one result.
__kernel void reduce_integers(int2 team_shape, int lines, TENSOR_PARAMETERS(x),
                              TENSOR_PARAMETERS(y), int4 sizes, int operation, int divisor,
                              uint2 identity) {
  __local Partial room[2 * MOST_ITEMS];
  const Team team = join_team(team_shape, get_local_size(0));
  const int inner = sizes.y;
  const int line = min(team.line, lines - 1);
  const int slab = line / inner;
  const int begin = slab % sizes.z * sizes.w;
  const int length = team.line < lines ? min(sizes.w, sizes.x - begin) : 0;
  const int start = (slab / sizes.z * sizes.x + begin) * inner + line % inner;

  // With its sign bit flipped, a signed number sorts as an unsigned one.
  const bool is_signed = TENSOR(x).type <= INT64;
  const ulong flip = is_signed && operation >= MAXIMUM ? 1UL << 63 : 0;
  ulong total = upsample(identity.y, identity.x) ^ flip;
  for (int i = team.lane; i < length; i += team.size) {
    total = combine(total, load_integer(TENSOR(x), start + i * inner) ^ flip, operation);
  }
  total = combine_team(team, total, operation, room) ^ flip;
  if (team.lane == 0 && team.line < lines) {
    if (divisor > 1) {
      total = is_signed ? (ulong)((long)total / divisor) : total / divisor;
    }
    store_integer(TENSOR(y), line, total);
  }
}

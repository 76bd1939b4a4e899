// Teams for the two statistics of a softmax. The maximum skips a NaN, which then spoils the sum.
#include "tensor.cl"

enum { TEAM_MAX, TEAM_SUM };

typedef float Partial;

INLINE Partial combine(Partial a, Partial b, int operation) {
  return operation == TEAM_MAX ? fmax(a, b) : a + b;
}

#include "team.cl"

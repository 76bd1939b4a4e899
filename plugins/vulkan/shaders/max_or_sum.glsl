// Teams for the two statistics of a softmax. The maximum skips a NaN, which then spoils the sum.
#include "functions.glsl"

const int TEAM_MAX = 0, TEAM_SUM = 1;

#define Partial float

Partial combine(Partial a, Partial b, int operation) {
  return operation == TEAM_MAX ? max_number(a, b) : a + b;
}

#include "team.glsl"

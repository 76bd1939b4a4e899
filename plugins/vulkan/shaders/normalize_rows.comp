#version 450
// LayerNorm if it `centers`, or else RmsNorm. A team takes a row.
#define INPUTS 6
#include "tensor.glsl"

const Tensor X = 0, SCALE = 1, BIAS = 2, FIRST_SIDE = 3;

ARGUMENTS {
  TEAM_ARGUMENTS;
  int row_length;
  int centers;
  float epsilon;
  EPILOGUE_ARGUMENTS;
};

#include "epilogue.glsl"

#define Partial vec2

Partial combine(Partial a, Partial b, int operation) {
  return a + b;
}

#include "team.glsl"

// Four elements of a row that ends at `end`.
vec4 load_four(Tensor tensor, int index, int end, float padding) {
  return is_present(tensor) ? load_spaced(tensor, index, 1, end - index, padding) : vec4(padding);
}

void main() {
  const Team team = join_team(team_shape);
  const int end = team.line < lines ? row_length : 0;
  const int start = min(team.line, lines - 1) * row_length;
  const int first = 4 * team.lane;
  const int gap = 4 * team.size;

  // Asked for now, so that they arrive while the statistics are computed.
  vec4 factors = load_four(SCALE, first, end, 1.0);
  vec4 terms = load_four(BIAS, first, end, 0.0);

  vec4 sums = vec4(0.0);
  for (int i = first; centers != 0 && i < end; i += gap) {
    sums += load_four(X, start + i, start + end, 0.0);
  }
  const float mean = combine_team(team, vec2(sum_of(sums), 0.0), 0).x / row_length;

  // The deviations' own mean is what rounding took from a large mean.
  vec4 squares = vec4(0.0);
  sums = vec4(0.0);
  for (int i = first; i < end; i += gap) {
    precise const vec4 deviations = load_four(X, start + i, start + end, mean) - mean;
    sums += deviations;
    squares += deviations * deviations;
  }
  const vec2 moments = combine_team(team, vec2(sum_of(sums), sum_of(squares)), 0) / row_length;
  const float rest = centers != 0 ? moments.x : 0.0;
  const float variance = moments.y - rest * rest;
  const float gain = is_nan(variance) ? variance : inversesqrt(max(variance, 0.0) + epsilon);

  for (int i = first; i < end; i += gap) {
    precise const vec4 deviations = load_four(X, start + i, start + end, 0.0) - mean - rest;
    finish(deviations * gain * factors + terms, start + i, min(end - i, 4));
    factors = load_four(SCALE, i + gap, end, 1.0);
    terms = load_four(BIAS, i + gap, end, 0.0);
  }
}

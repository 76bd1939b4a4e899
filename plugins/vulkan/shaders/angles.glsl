// Trigonometry and remainders. Vulkan asks only 11 bits of the built-in sin and cos, and only
// between -pi and pi.
#include "integers.glsl"
#include "reals.glsl"

const float HALF_PI = 1.5707963268;

// The bits of 2 / pi, after a word of zeros.
const uint QUARTERS_PER_RADIAN[8] = uint[](0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u,
                                           0xDB629599u, 0x3C439041u, 0xFE5163ABu);

uint quarter_bits(int first) {
  const int word = first >> 5;
  return shift_left(Wide(QUARTERS_PER_RADIAN[word + 1], QUARTERS_PER_RADIAN[word]), first & 31).y;
}

// Splits a finite angle, from 0 up, into quarter turns modulo 4 and a rest within pi / 4 of 0. It
// multiplies by just those bits of 2 / pi that decide the result, so no size of angle loses any.
float reduce_angle(float x, out uint quarters) {
  quarters = 0;
  if (x < 0.75) {
    return x;
  }
  const uint bits = floatBitsToUint(x);
  const Wide significand = Wide((bits & 0x7FFFFFu) | 0x800000u, 0);
  const int first = int(bits >> 23) - 120;
  // In units of 2^-62 quarters.
  const Wide turns = add(multiply(significand, Wide(quarter_bits(first + 32), quarter_bits(first))),
                         Wide(multiply(significand, Wide(quarter_bits(first + 64), 0)).y, 0));
  quarters = (turns.y + 0x20000000u) >> 30;
  return real_of_wide(shift_left(turns, 2), INT64, false) * (HALF_PI / 18446744073709551616.0);
}

vec2 sine_and_cosine(float x) {
  if (!is_finite(x)) {
    return vec2(NAN);
  }
  uint quarters;
  const float r = reduce_angle(abs(x), quarters);
  const float z = r * r;
  const float s = r + r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z / 362880.0)));
  const float c = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z / 40320.0)));
  vec2 pair = (quarters & 1) != 0 ? vec2(c, -s) : vec2(s, c);
  pair = (quarters & 2) != 0 ? -pair : pair;
  return vec2(x < 0.0 ? -pair.x : pair.x, pair.y);
}

// The angle of a point whose coordinates are not negative, and not both 0.
float angle_of(float y, float x) {
  float t = min(x, y) / min(max(x, y), 1e37);
  // Beyond tan(pi / 8), the angle is measured from the diagonal.
  const bool is_wide = t > 0.41421356;
  t = is_wide ? (t - 1.0) / (t + 1.0) : t;
  float sum = 0.0;
  for (int n = 17; n > 1; n -= 2) {
    sum = 1.0 / n - t * t * sum;
  }
  const float angle = t - t * t * t * sum + (is_wide ? 0.5 * HALF_PI : 0.0);
  return y > x ? HALF_PI - angle : angle;
}

// The other coordinate of a point of the unit circle.
float complement(float x) {
  precise const float square = (1.0 - x) * (1.0 + x);
  return sqrt(square);
}

float arc_sine(float x) {
  return abs(x) > 1.0 ? NAN : with_sign_of(angle_of(abs(x), complement(x)), x);
}

float arc_cosine(float x) {
  const float angle = angle_of(complement(x), abs(x));
  return abs(x) > 1.0 ? NAN : x < 0.0 ? 2.0 * HALF_PI - angle : angle;
}

// Exact, with the sign of `a`.
float remainder_of(float a, float b) {
  const uvec2 sizes = floatBitsToUint(vec2(a, b)) & 0x7FFFFFFFu;
  if (!is_finite(a) || is_nan(b) || sizes.y == 0) {
    return NAN;
  }
  if (sizes.x < sizes.y) {
    return a;
  }
  const uvec2 exponents = max(sizes >> 23, 1u);
  const uvec2 significands = sizes - ((exponents - 1u) << 23);
  uint rest = significands.x % significands.y;
  [[dont_unroll]] for (uint left = exponents.x - exponents.y; left != 0; left -= min(left, 8u)) {
    rest = (rest << min(left, 8u)) % significands.y;
  }
  precise const float size = float(rest) / 8388608.0 * uintBitsToFloat(exponents.y << 23);
  return with_sign_of(size, a);
}

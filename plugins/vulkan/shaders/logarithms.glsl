// Logarithms, powers and their kin. The built-in ones have only an absolute accuracy near their
// zeros, and no defined result outside their domains.
#include "reals.glsl"

const float LN_2 = 0.6931471806;

// atanh(s) for |s| up to 0.2.
float atanh_series(float s) {
  const float z = s * s;
  return s + s * z * (1.0 / 3.0 + z * (0.2 + z * (1.0 / 7.0 + z * (1.0 / 9.0))));
}

float logarithm(float x) {
  const uint bits = floatBitsToUint(x);
  if (bits << 1 == 0) {
    return -INFINITY;
  }
  if (bits >= 0x7F800000u) {
    return bits == 0x7F800000u ? x : NAN;
  }
  const bool is_subnormal = bits < 0x800000u;
  const int normal = is_subnormal ? floatBitsToInt(float(bits)) : int(bits);
  // The significand is taken from the root of 1/2 to the root of 2.
  const int exponent = (normal - 0x3F3504F3) >> 23;
  const float m = intBitsToFloat(normal - (exponent << 23));
  return (exponent - (is_subnormal ? 149 : 0)) * LN_2 + 2.0 * atanh_series((m - 1.0) / (m + 1.0));
}

// log(1 + x).
float log1p(float x) {
  return abs(x) < 0.3 ? 2.0 * atanh_series(x / (2.0 + x)) : logarithm(1.0 + x);
}

float power(float a, float b) {
  if (b == 0.0 || a == 1.0 || (a == -1.0 && abs(b) == INFINITY)) {
    return 1.0;
  }
  const bool is_whole = floor(b) == b;
  if (is_nan(a) || is_nan(b) || (a < 0.0 && is_finite(a) && !is_whole)) {
    return NAN;
  }
  float size = 1.0;
  if (is_whole && b > 0.0 && b <= 8.0) {
    // Small powers of whole numbers then stay whole.
    for (int i = 0; i < int(b); ++i) {
      size *= abs(a);
    }
  } else {
    size = exp(b * logarithm(abs(a)));
  }
  const bool is_odd = is_whole && abs(b) < 16777216.0 && (int(b) & 1) != 0;
  return is_odd ? with_sign_of(size, a) : size;
}

// exp(x) / 2, which may be finite where exp(x) is not.
float half_exp(float x) {
  precise const float root = exp(0.5 * x);
  precise const float result = 0.5 * root * root;
  return result;
}

float hyperbolic_sine(float x) {
  const float z = x * x;
  if (z < 1.0) {
    return x + x * z * (1.0 / 6.0 + z * (1.0 / 120.0 + z * (1.0 / 5040.0 + z / 362880.0)));
  }
  return with_sign_of(half_exp(abs(x)) - half_exp(-abs(x)), x);
}

float inverse_sinh(float x) {
  const float size = abs(x);
  return with_sign_of(size > 4096.0 ? logarithm(size) + LN_2
                                    : log1p(size + x * x / (1.0 + sqrt(1.0 + x * x))),
                      x);
}

float inverse_cosh(float x) {
  precise const float excess = x - 1.0;
  return x < 1.0      ? NAN
         : x > 4096.0 ? logarithm(x) + LN_2
                      : log1p(excess + sqrt(excess * (excess + 2.0)));
}

float inverse_tanh(float x) {
  const float size = abs(x);
  if (size >= 1.0) {
    return size == 1.0 ? with_sign_of(INFINITY, x) : NAN;
  }
  return with_sign_of(0.5 * log1p(2.0 * size / (1.0 - size)), x);
}

// Transcendental functions, within 4 ulp unless said otherwise. NaN gives NaN. The polynomials that
// are not Taylor series are minimax fits for relative error over the range given.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::vector::TENON_ISA {

inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kLn2High = 0.693359375F;  // Its products with small integers are exact.
inline constexpr float kLn2Low = -2.12194440e-4F;
inline constexpr float kLn2 = 0.693147181F;

/// Adding this to a small number rounds it, and leaves that integer plus 127 in the lowest bits.
inline constexpr float kRounder = 0x1.8p23F + 127;

/// Coefficients are lowest first.
template <typename... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// x = n * ln 2 + r, with |r| <= ln 2 / 2.
struct Reduced {
  Floats n;
  Floats r;
  Floats power;  ///< 2^n, if that is a normal number.
};

HWY_INLINE Reduced reduce_exponent(Floats x) {
  const Floats rounded = hn::MulAdd(x, splat(kLog2E), splat(kRounder));
  const Floats n = rounded - splat(kRounder);
  return {n, hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x)),
          hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kIntegers, rounded)))};
}

/// (e^r - 1) / r for |r| <= ln 2 / 2.
HWY_INLINE Floats exp_slope(Floats r) {
  return polynomial(r, 1.0F, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F,
                    0.00138825178F);
}

HWY_INLINE Floats exp_near_zero(Floats r) {
  return hn::MulAdd(exp_slope(r), r, splat(1));
}

HWY_INLINE Floats exponential(Floats x) {
  const Reduced reduced = reduce_exponent(at_most(at_least(x, splat(-104)), splat(89)));
  // In two factors, 2^n reaches the subnormal and the largest results.
  const auto power = [](Integers n) {
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(n + hn::Set(kIntegers, 127)));
  };
  const Integers n = hn::ConvertTo(kIntegers, reduced.n);
  const Integers half = hn::ShiftRight<1>(n);
  return exp_near_zero(reduced.r) * power(half) * power(n - half);
}

/// e^x for x <= 0. Subnormal results, which are slow on many CPUs, become 0.
HWY_INLINE Floats decay(Floats x) {
  const Reduced reduced = reduce_exponent(x);
  return hn::IfThenZeroElse(x < splat(-87.33655F), exp_near_zero(reduced.r) * reduced.power);
}

HWY_INLINE Floats sigmoid(Floats x) {
  const Floats e = decay(hn::Or(x, hn::SignBit(kFloats)));
  return hn::IfThenElse(x < splat(0), e, splat(1)) / (e + splat(1));
}

HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats a = at_most(hn::Abs(x), splat(10));
  const Reduced reduced = reduce_exponent(a + a);
  const Floats expm1 =
      hn::MulAdd(exp_slope(reduced.r), reduced.r * reduced.power, reduced.power - splat(1));
  return hn::CopySign(expm1 / (expm1 + splat(2)), x);
}

/// log(1 + f) for 1 + f from sqrt(1/2) to sqrt(2), as 2 atanh(f / (2 + f)).
HWY_INLINE Floats log_near_one(Floats f) {
  const Floats s = f / (f + splat(2));
  const Floats z = s * s;
  const Floats series = polynomial(z, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  return hn::NegMulAdd(s, hn::NegMulAdd(z, series, f), f);
}

HWY_INLINE Floats logarithm(Floats x) {
  const auto subnormal = x < splat(0x1p-126F);
  const Integers bits = hn::BitCast(kIntegers, hn::IfThenElse(subnormal, x * splat(0x1p23F), x));
  const Integers root_of_half = hn::Set(kIntegers, 0x3F3504F3);
  const Integers exponent = hn::ShiftRight<23>(bits - root_of_half);
  const Floats mantissa = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const Floats n = hn::ConvertTo(kFloats, exponent) - hn::IfThenElseZero(subnormal, splat(23));
  const Floats low = hn::MulAdd(n, splat(kLn2Low), log_near_one(mantissa - splat(1)));
  Floats y = hn::MulAdd(n, splat(kLn2High), low);
  y = hn::IfThenElse(x < splat(kInfinity), y, x);
  y = hn::IfThenElse(x < splat(0), hn::NaN(kFloats), y);
  return hn::IfThenElse(x == splat(0), splat(-kInfinity), y);
}

HWY_INLINE Floats softplus(Floats x) {
  const Floats e = decay(hn::Or(x, hn::SignBit(kFloats)));
  const auto halved = e > splat(0.41421356F);
  const Floats f = hn::IfThenElse(halved, hn::MulAdd(e, splat(0.5F), splat(-0.5F)), e);
  return at_least(x, splat(0)) + (log_near_one(f) + hn::IfThenElseZero(halved, splat(kLn2)));
}

/// The chance that a standard normal variable exceeds a >= 0, within 8 ulp, or 0 where that is
/// about to be subnormal. It is exp(-a^2 / 2) times a rational function fitted up to 13.3.
HWY_INLINE Floats normal_tail(Floats a) {
  const Floats minus_half_a = a * splat(-0.5F);
  const Reduced reduced = reduce_exponent(minus_half_a * a);
  // The remainder again, now without rounding the square.
  const Floats high = hn::MulSub(minus_half_a, a, reduced.n * splat(kLn2High));
  const Floats r = hn::NegMulAdd(reduced.n, splat(kLn2Low), high);
  const Floats numerator =
      polynomial(a, 0.5F, 0.435000867F, 0.180777088F, 0.0397992432F, 0.00399083644F);
  const Floats denominator =
      polynomial(a, 1.0F, 1.6678865F, 1.19233167F, 0.462976277F, 0.0997694358F, 0.0100033972F);
  const Floats tail = (numerator / denominator) * (exp_near_zero(r) * reduced.power);
  return hn::IfThenZeroElse(a > splat(12.9F), tail);
}

HWY_INLINE Floats error_function(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats series = polynomial(a * a, 0.128379166F, -0.37612626F, 0.112835854F, -0.0268538129F,
                                   0.00518832915F, -0.00080102036F, 7.85389129e-05F);
  const Floats below_one = hn::MulAdd(series, a, a);
  const Floats above_one = hn::NegMulAdd(splat(2), normal_tail(a * splat(1.41421356F)), splat(1));
  return hn::CopySign(hn::IfThenElse(a < splat(1), below_one, above_one), x);
}

/// Within 8 ulp.
HWY_INLINE Floats gelu(Floats x) {
  const Floats tail = normal_tail(hn::Abs(x));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

/// (1 + tanh(u)) / 2 is sigmoid(2u). For negative x, rounding u costs about 4 |u| ulp.
HWY_INLINE Floats gelu_tanh(Floats x) {
  return x * sigmoid(x * polynomial(x * x, 1.59576912F, 0.0713548163F));
}

/// Beyond this, three floats are too few digits of pi.
inline constexpr float kLargestFastAngle = 1e5F;

template <int QuarterTurns>
HWY_NOINLINE Floats sine_of_large_angles(Floats x, Floats fast_results) {
  float angles[kLanes];
  float results[kLanes];
  hn::StoreU(x, kFloats, angles);
  hn::StoreU(fast_results, kFloats, results);
  for (size_t i = 0; i < kLanes; ++i) {
    if (__builtin_fabsf(angles[i]) > kLargestFastAngle) {
      results[i] = QuarterTurns == 0 ? __builtin_sinf(angles[i]) : __builtin_cosf(angles[i]);
    }
  }
  return hn::LoadU(kFloats, results);
}

/// sin(x + QuarterTurns * pi / 2).
template <int QuarterTurns>
HWY_INLINE Floats sine(Floats x) {
  const Floats rounded = hn::MulAdd(x, splat(0.636619772F), splat(0x1.8p23F));
  const Floats n = rounded - splat(0x1.8p23F);
  Floats r = hn::NegMulAdd(n, splat(0x1.921fb6p+0F), x);
  r = hn::NegMulAdd(n, splat(-0x1.777a5cp-25F), r);
  r = hn::NegMulAdd(n, splat(-0x1.ee59dap-50F), r);
  const Floats z = r * r;
  const Floats odd =
      hn::MulAdd(polynomial(z, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880), z * r, r);
  const Floats even =
      polynomial(z, 1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);

  const Integers quadrant = hn::BitCast(kIntegers, rounded) + hn::Set(kIntegers, QuarterTurns);
  const auto takes_even = hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kIntegers, 1)));
  const Floats sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
  const Floats y = hn::Xor(hn::IfThenElse(takes_even, even, odd), sign);
  if (HWY_UNLIKELY(!hn::AllFalse(kFloats, hn::Abs(x) > splat(kLargestFastAngle)))) {
    return sine_of_large_angles<QuarterTurns>(x, y);
  }
  return y;
}

}  // namespace tenon::cpu::vector::TENON_ISA

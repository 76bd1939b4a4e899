// The kernel of each Function.
#pragma once

#include "convert.hpp"
#include "math.hpp"

namespace tenon::cpu::vector::TENON_ISA {

/// Sets y[i] = compute(i, access) along a row. Results are computed in pairs before either is
/// stored, which lets the CPU overlap two long chains of dependent instructions.
template <typename Compute>
HWY_INLINE void fill_row(float* y, size_t columns, const Compute& compute) {
  size_t i = 0;
  for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
    const Floats first = compute(i, Whole{});
    const Floats second = compute(i + kLanes, Whole{});
    Whole{}.store(first, y + i);
    Whole{}.store(second, y + i + kLanes);
  }
  for_each_vector(i, columns, [&](size_t j, auto lanes) { lanes.store(compute(j, lanes), y + j); });
}

HWY_INLINE const float* row_of(const Operand& operand, size_t row) {
  return static_cast<const float*>(operand.data) + row * operand.row_stride;
}

/// `Apply` takes x, and perhaps alpha and beta. x has a column stride of 1.
template <auto Apply>
HWY_FLATTEN bool unary(const ElementwisePass& given) {
  const ElementwisePass pass = given;  // Vector stores may alias anything but a local.
  const Floats alpha = splat(pass.alpha);
  const Floats beta = splat(pass.beta);
  for (size_t row = 0; row < pass.rows; ++row) {
    const float* x = row_of(pass.a, row);
    float* y = static_cast<float*>(pass.y) + row * pass.y_stride;
    fill_row(y, pass.columns, [&](size_t i, auto lanes) {
      if constexpr (requires { Apply(alpha); }) {
        return Apply(lanes.load(x + i));
      } else {
        return Apply(lanes.load(x + i), alpha, beta);
      }
    });
  }
  return true;
}

template <auto Apply, bool VariesA, bool VariesB>
HWY_INLINE void binary_rows(const ElementwisePass pass) {
  for (size_t row = 0; row < pass.rows; ++row) {
    const float* a = row_of(pass.a, row);
    const float* b = row_of(pass.b, row);
    const Floats first_a = splat(*a);
    const Floats first_b = splat(*b);
    float* y = static_cast<float*>(pass.y) + row * pass.y_stride;
    fill_row(y, pass.columns, [&](size_t i, auto lanes) {
      return Apply(VariesA ? lanes.load(a + i) : first_a, VariesB ? lanes.load(b + i) : first_b);
    });
  }
}

/// At least one operand has a column stride of 1.
template <auto Apply>
HWY_FLATTEN bool binary(const ElementwisePass& pass) {
  if (pass.a.column_stride == 0) {
    binary_rows<Apply, false, true>(pass);
  } else if (pass.b.column_stride == 0) {
    binary_rows<Apply, true, false>(pass);
  } else {
    binary_rows<Apply, true, true>(pass);
  }
  return true;
}

HWY_INLINE Floats absolute(Floats x) {
  return hn::Abs(x);
}

HWY_INLINE Floats negate(Floats x) {
  return hn::Neg(x);
}

HWY_INLINE Floats sign(Floats x) {
  return hn::IfThenElse(hn::Abs(x) > splat(0), hn::CopySign(splat(1), x), x);
}

HWY_INLINE Floats round_down(Floats x) {
  return hn::Floor(x);
}

HWY_INLINE Floats round_up(Floats x) {
  return hn::Ceil(x);
}

HWY_INLINE Floats round_to_even(Floats x) {
  return hn::Round(x);
}

HWY_INLINE Floats square_root(Floats x) {
  return hn::Sqrt(x);
}

HWY_INLINE Floats relu(Floats x) {
  return at_least(x, splat(0));
}

HWY_INLINE Floats clip(Floats x, Floats low, Floats high) {
  return at_most(at_least(x, low), high);
}

HWY_INLINE Floats prelu(Floats x, Floats slope) {
  return hn::IfThenElse(x < splat(0), x * slope, x);
}

HWY_INLINE Floats leaky_relu(Floats x, Floats alpha, Floats /*beta*/) {
  return prelu(x, alpha);
}

HWY_INLINE Floats affine(Floats x, Floats alpha, Floats beta) {
  return hn::MulAdd(x, alpha, beta);
}

HWY_INLINE Floats hard_sigmoid(Floats x, Floats alpha, Floats beta) {
  return clip(affine(x, alpha, beta), splat(0), splat(1));
}

HWY_INLINE Floats hard_swish(Floats x) {
  return x * (clip(x + splat(3), splat(0), splat(6)) * splat(1.0F / 6));
}

HWY_INLINE Floats silu(Floats x) {
  return x * sigmoid(x);
}

HWY_INLINE Floats square(Floats x) {
  return x * x;
}

HWY_INLINE Floats cube(Floats x) {
  return x * x * x;
}

HWY_INLINE Floats reciprocal(Floats x) {
  return splat(1) / x;
}

HWY_INLINE Floats root(Floats x) {
  return hn::IfThenElse(x == splat(-kInfinity), splat(kInfinity), hn::Abs(hn::Sqrt(x)));
}

HWY_INLINE Floats reciprocal_root(Floats x) {
  return reciprocal(root(x));
}

HWY_INLINE Floats subtract(Floats a, Floats b) {
  return a - b;
}

HWY_INLINE Floats divide(Floats a, Floats b) {
  return a / b;
}

inline ElementwiseKernel find_elementwise(Function function) {
  // clang-format off
  switch (function) {
    case Function::Abs: return unary<absolute>;
    case Function::Neg: return unary<negate>;
    case Function::Sign: return unary<sign>;
    case Function::Floor: return unary<round_down>;
    case Function::Ceil: return unary<round_up>;
    case Function::Round: return unary<round_to_even>;
    case Function::Sqrt: return unary<square_root>;
    case Function::Exp: return unary<exponential>;
    case Function::Log: return unary<logarithm>;
    case Function::Erf: return unary<error_function>;
    case Function::Sin: return unary<sine<0>>;
    case Function::Cos: return unary<sine<1>>;
    case Function::Tanh: return unary<hyperbolic_tangent>;
    case Function::Relu: return unary<relu>;
    case Function::Clip: return unary<clip>;
    case Function::LeakyRelu: return unary<leaky_relu>;
    case Function::Sigmoid: return unary<sigmoid>;
    case Function::HardSigmoid: return unary<hard_sigmoid>;
    case Function::HardSwish: return unary<hard_swish>;
    case Function::Silu: return unary<silu>;
    case Function::Gelu: return unary<gelu>;
    case Function::GeluTanh: return unary<gelu_tanh>;
    case Function::Softplus: return unary<softplus>;
    case Function::Affine: return unary<affine>;
    case Function::Square: return unary<square>;
    case Function::Cube: return unary<cube>;
    case Function::Reciprocal: return unary<reciprocal>;
    case Function::Root: return unary<root>;
    case Function::ReciprocalRoot: return unary<reciprocal_root>;
    case Function::FromHalf: return convert<hwy::float16_t, float>;
    case Function::ToHalf: return convert<float, hwy::float16_t>;
    case Function::FromInt8: return convert<int8_t, float>;
    case Function::ToInt8: return convert<float, int8_t>;
    case Function::FromUInt8: return convert<uint8_t, float>;
    case Function::ToUInt8: return convert<float, uint8_t>;
    case Function::ToUInt8With: return quantize_with_operands;
    case Function::Add: return binary<add>;
    case Function::Sub: return binary<subtract>;
    case Function::Mul: return binary<multiply>;
    case Function::Div: return binary<divide>;
    case Function::Max: return binary<maximum>;
    case Function::Min: return binary<minimum>;
    case Function::PRelu: return binary<prelu>;
  }
  // clang-format on
  return nullptr;
}

}  // namespace tenon::cpu::vector::TENON_ISA

// Elementwise kernels that involve integers or bools, or are rare. They are plain loops, which the
// compiler vectorizes for the baseline instruction set where it can.
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "arithmetic.hpp"
#include "function.hpp"

namespace tenon::cpu::vector {
namespace {

/// A bool as the compiler can vectorize it.
enum Flag : uint8_t {};

template <typename T>
const T* row_of(const Operand& operand, size_t row) {
  return static_cast<const T*>(operand.data) + row * operand.row_stride;
}

template <auto Apply, typename Y, typename... X>
void map_row(Y* y, size_t count, const X*... x) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    y[i] = Apply(x[i]...);
  }
}

template <auto Apply, typename Y, typename... X, size_t... Index>
void map_row_of(const ElementwisePass& pass, size_t row, std::index_sequence<Index...> /*inputs*/) {
  const std::array operands{pass.a, pass.b, pass.c};
  Y* y = static_cast<Y*>(pass.y) + row * pass.y_stride;
  map_row<Apply>(y, pass.columns, row_of<X>(operands[Index], row)...);
}

template <auto Apply, typename Y, typename... X>
void map_rows(const ElementwisePass& pass, Y (* /*signature*/)(X...)) {
  for (size_t row = 0; row < pass.rows; ++row) {
    map_row_of<Apply, Y, X...>(pass, row, std::index_sequence_for<X...>{});
  }
}

/// The kernel for a scalar function.
template <auto Apply>
bool map(const ElementwisePass& pass) {
  map_rows<Apply>(pass, Apply);
  return true;
}

template <auto Apply, typename T>
bool map_with_divisor(const ElementwisePass& pass) {
  for (size_t row = 0; row < pass.rows; ++row) {
    const T* divisors = row_of<T>(pass.b, row);
    for (size_t i = 0; i < pass.columns; ++i) {
      if (divisors[i] == 0) {
        return false;
      }
    }
  }
  return map<Apply>(pass);
}

template <typename T>
struct Comparison {
  static Flag equal(T a, T b) { return static_cast<Flag>(a == b); }
  static Flag less(T a, T b) { return static_cast<Flag>(a < b); }
  static Flag less_or_equal(T a, T b) { return static_cast<Flag>(a <= b); }
};

template <typename T>
struct Bits {
  static T conjunction(T a, T b) { return a & b; }
  static T disjunction(T a, T b) { return a | b; }
  static T difference(T a, T b) { return a ^ b; }
  static T complement(T x) { return x ^ (sizeof(T) == 1 ? T{1} : static_cast<T>(-1)); }
  static T where(Flag condition, T a, T b) { return condition != 0 ? a : b; }
};

template <typename T>
struct Integer {
  static T negate(T x) { return difference_of(T{0}, x); }
  static T absolute(T x) { return x < 0 ? negate(x) : x; }
  static T sign(T x) { return static_cast<T>(x > 0) - static_cast<T>(x < 0); }
  static T relu(T x) { return greater_of(x, T{0}); }

  // The lowest value over -1 would trap.
  static T quotient(T a, T b) { return b == -1 ? negate(a) : a / b; }
  static T remainder(T a, T b) { return b == -1 ? 0 : a % b; }

  static T modulo(T a, T b) {
    const T rest = remainder(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

float float_modulo(float a, float b) {
  const float rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <typename From, typename To>
To cast(From x) {
  if constexpr (std::is_same_v<To, Flag>) {
    return static_cast<Flag>(x != 0);
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (x >= static_cast<From>(Limits::max())) {
      return Limits::max();
    }
    if (x <= static_cast<From>(Limits::min())) {
      return Limits::min();
    }
    return is_nan(x) ? To{0} : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <typename Q>
Q quantize(float x, float scale, Q zero_point) {
  constexpr float kRounder = 0x1.8p23F;  // Floats of this size are whole numbers.
  const auto zero = static_cast<float>(zero_point);
  const float lowest = std::numeric_limits<Q>::min() - zero;
  const float highest = std::numeric_limits<Q>::max() - zero;
  float steps = x / scale;
  steps = is_nan(steps) ? 0 : steps;
  steps = steps > lowest ? steps : lowest;
  steps = steps < highest ? steps : highest;
  return static_cast<Q>(static_cast<int32_t>((steps + kRounder) - kRounder + zero));
}

template <typename Q>
float dequantize(Q x, float scale, Q zero_point) {
  using Wide = std::conditional_t<sizeof(Q) == 4, int64_t, int32_t>;
  return static_cast<float>(Wide{x} - Wide{zero_point}) * scale;
}

template <typename T>
ElementwiseKernel find_comparison(Op op) {
  switch (op) {
    case Op::Equal:
      return map<Comparison<T>::equal>;
    case Op::Less:
      return map<Comparison<T>::less>;
    case Op::LessOrEqual:
      return map<Comparison<T>::less_or_equal>;
    default:
      return nullptr;
  }
}

template <typename T>
ElementwiseKernel find_logic(Op op) {
  switch (op) {
    case Op::And:
      return map<Bits<T>::conjunction>;
    case Op::Or:
      return map<Bits<T>::disjunction>;
    case Op::Xor:
      return map<Bits<T>::difference>;
    case Op::Not:
      return map<Bits<T>::complement>;
    default:
      return find_comparison<T>(op);
  }
}

template <typename T>
ElementwiseKernel find_arithmetic(const sdk::Node& node) {
  switch (node.op()) {
    case Op::Abs:
      return map<Integer<T>::absolute>;
    case Op::Neg:
      return map<Integer<T>::negate>;
    case Op::Sign:
      return map<Integer<T>::sign>;
    case Op::Relu:
      return map<Integer<T>::relu>;
    case Op::Add:
      return map<sum_of<T>>;
    case Op::Sub:
      return map<difference_of<T>>;
    case Op::Mul:
      return map<product_of<T>>;
    case Op::Max:
      return map<greater_of<T>>;
    case Op::Min:
      return map<lesser_of<T>>;
    case Op::Div:
      return map_with_divisor<Integer<T>::quotient, T>;
    case Op::Mod:
      return node.text("sign") == "divisor" ? map_with_divisor<Integer<T>::modulo, T>
                                            : map_with_divisor<Integer<T>::remainder, T>;
    default:
      return find_logic<T>(node.op());
  }
}

/// The rarer functions come from the C library. Taking them keeps a partition whole.
ElementwiseKernel find_float_function(const sdk::Node& node) {
  switch (node.op()) {
    case Op::Pow:
      return map<::powf>;
    case Op::Mod:
      return node.text("sign") == "divisor" ? map<float_modulo> : map<::fmodf>;
    case Op::Tan:
      return map<::tanf>;
    case Op::Asin:
      return map<::asinf>;
    case Op::Acos:
      return map<::acosf>;
    case Op::Atan:
      return map<::atanf>;
    case Op::Sinh:
      return map<::sinhf>;
    case Op::Cosh:
      return map<::coshf>;
    case Op::Asinh:
      return map<::asinhf>;
    case Op::Acosh:
      return map<::acoshf>;
    case Op::Atanh:
      return map<::atanhf>;
    default:
      return find_comparison<float>(node.op());
  }
}

/// Calls `find` with a zero of the type, if Cast has kernels for it.
template <typename Find>
ElementwiseKernel with_cast_type(DType dtype, const Find& find) {
  switch (dtype) {
    case DType::Float32:
      return find(float{});
    case DType::Float64:
      return find(double{});
    case DType::Int8:
      return find(int8_t{});
    case DType::UInt8:
      return find(uint8_t{});
    case DType::Int32:
      return find(int32_t{});
    case DType::Int64:
      return find(int64_t{});
    case DType::Bool:
      return find(Flag{});
    default:
      return nullptr;
  }
}

ElementwiseKernel find_cast(DType from, DType to) {
  if (from == DType::BFloat16 && to == DType::Float32) {
    return map<cast<BFloat16, float>>;
  }
  if (from == DType::Float32 && to == DType::BFloat16) {
    return map<cast<float, BFloat16>>;
  }
  return with_cast_type(from, [to]<typename From>(From) {
    return with_cast_type(to,
                          []<typename To>(To) -> ElementwiseKernel { return map<cast<From, To>>; });
  });
}

ElementwiseKernel find_where(size_t element_size) {
  switch (element_size) {
    case 1:
      return map<Bits<uint8_t>::where>;
    case 2:
      return map<Bits<uint16_t>::where>;
    case 4:
      return map<Bits<uint32_t>::where>;
    default:
      return map<Bits<uint64_t>::where>;
  }
}

ElementwiseKernel find_quantization(const sdk::Node& node) {
  if (node.input(1).dtype() != DType::Float32) {
    return nullptr;
  }
  const bool quantizes = node.op() == Op::Quantize;
  switch (node.input(2).dtype()) {
    case DType::Int8:
      return quantizes ? map<quantize<int8_t>> : map<dequantize<int8_t>>;
    case DType::UInt8:
      return quantizes ? map<quantize<uint8_t>> : map<dequantize<uint8_t>>;
    case DType::Int16:
      return quantizes ? map<quantize<int16_t>> : map<dequantize<int16_t>>;
    case DType::UInt16:
      return quantizes ? map<quantize<uint16_t>> : map<dequantize<uint16_t>>;
    default:
      return map<dequantize<int32_t>>;
  }
}

}  // namespace

ElementwiseKernel find_baseline_kernel(const sdk::Node& node) {
  if (!node.has_input(0)) {
    return nullptr;
  }
  const DType dtype = node.input(0).dtype();
  switch (node.op()) {
    case Op::Cast:
      return find_cast(dtype, node.output().dtype());
    case Op::Where:
      return find_where(size_of(node.output().dtype()));
    case Op::Quantize:
    case Op::Dequantize:
      return find_quantization(node);
    default:
      break;
  }
  switch (dtype) {
    case DType::Float32:
      return find_float_function(node);
    case DType::Int32:
      return find_arithmetic<int32_t>(node);
    case DType::Int64:
      return find_arithmetic<int64_t>(node);
    case DType::UInt8:
      return find_comparison<uint8_t>(node.op());
    case DType::Bool:
      return find_logic<uint8_t>(node.op());
    default:
      return nullptr;
  }
}

}  // namespace tenon::cpu::vector

// Elementwise operators whose operands broadcast.
#include <cmath>
#include <type_traits>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

template <typename W>
W subtract(W a, W b) {
  return add(a, negate(b));
}

template <typename W>
W parametric_relu(W x, W slope) {
  return is_negative(x) ? multiply(slope, x) : x;
}

template <typename W>
W equal(W a, W b) {
  return static_cast<W>(a == b);
}

template <typename W>
W less(W a, W b) {
  return static_cast<W>(a < b);
}

template <typename W>
W less_or_equal(W a, W b) {
  return static_cast<W>(a <= b);
}

template <typename W>
W bitwise_and(W a, W b) {
  return a & b;
}

template <typename W>
W bitwise_or(W a, W b) {
  return a | b;
}

template <typename W>
W bitwise_xor(W a, W b) {
  return a ^ b;
}

/// An integer divisor is never 0 here.
template <typename W>
W divide(W a, W b) {
  if constexpr (std::is_same_v<W, int64_t>) {
    return b == -1 ? negate(a) : a / b;
  }
  return a / b;
}

template <typename W>
W remainder_like_dividend(W a, W b) {
  if constexpr (std::is_floating_point_v<W>) {
    return std::fmod(a, b);
  } else {
    return a - multiply(divide(a, b), b);
  }
}

template <typename W>
W remainder_like_divisor(W a, W b) {
  const W remainder = remainder_like_dividend(a, b);
  return remainder != 0 && is_negative(remainder) != is_negative(b) ? remainder + b : remainder;
}

template <typename W>
W power(W base, W exponent) {
  if constexpr (std::is_floating_point_v<W>) {
    return std::pow(base, exponent);
  } else {
    if (is_negative(exponent) && base != 1 && base != negate(W{1})) {
      return 0;
    }
    // For 1 and -1, only the exponent's last bit matters, so its sign may be ignored.
    W result = 1;
    for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1U) {
      result = (bits & 1U) != 0 ? multiply(result, base) : result;
      base = multiply(base, base);
    }
    return result;
  }
}

// Bits shifted beyond a narrower type's width are dropped when the result is stored.
template <typename W>
W shift_left(W a, W count) {
  return static_cast<uint64_t>(count) < 64 ? static_cast<W>(static_cast<uint64_t>(a) << count) : 0;
}

template <typename W>
W shift_right(W a, W count) {
  if (static_cast<uint64_t>(count) < 64) {
    return a >> count;
  }
  return is_negative(a) ? ~W{0} : 0;
}

/// Replaces each of `a` with its result. A loop for each function keeps calls out of it.
template <typename W>
using Loop = void (*)(W* a, const W* b, int64_t count);

template <typename W, Combine<W> kFunction>
void loop(W* a, const W* b, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    a[i] = kFunction(a[i], b[i]);
  }
}

template <typename W>
Loop<W> bitwise_loop(const Node& node) {
  if constexpr (std::is_integral_v<W>) {
    switch (node.op()) {
      case Op::And:
        return loop<W, bitwise_and<W>>;
      case Op::Or:
        return loop<W, bitwise_or<W>>;
      case Op::Xor:
        return loop<W, bitwise_xor<W>>;
      case Op::Shift:
        return node.text("direction") == "left" ? loop<W, shift_left<W>> : loop<W, shift_right<W>>;
      default:
        break;
    }
  }
  throw_unimplemented(node);
}

template <typename W>
Loop<W> loop_for(const Node& node) {
  switch (node.op()) {
    case Op::Add:
      return loop<W, add<W>>;
    case Op::Sub:
      return loop<W, subtract<W>>;
    case Op::Mul:
      return loop<W, multiply<W>>;
    case Op::Div:
      return loop<W, divide<W>>;
    case Op::Mod:
      return node.text("sign") == "divisor" ? loop<W, remainder_like_divisor<W>>
                                            : loop<W, remainder_like_dividend<W>>;
    case Op::Pow:
      return loop<W, power<W>>;
    case Op::Max:
      return loop<W, maximum<W>>;
    case Op::Min:
      return loop<W, minimum<W>>;
    case Op::PRelu:
      return loop<W, parametric_relu<W>>;
    case Op::Equal:
      return loop<W, equal<W>>;
    case Op::Less:
      return loop<W, less<W>>;
    case Op::LessOrEqual:
      return loop<W, less_or_equal<W>>;
    default:
      return bitwise_loop<W>(node);
  }
}

void check_divisors(const Reader<uint64_t>& divisors, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (divisors[i] == 0) {
      throw Error(TENON_INVALID, "an integer is divided by zero: element " + std::to_string(i) +
                                     " of the divisor is 0");
    }
  }
}

template <typename W>
Kernel binary_kernel(const Node& node) {
  const bool divides = std::is_integral_v<W> && (node.op() == Op::Div || node.op() == Op::Mod);
  const int64_t divisor_count = divides ? node.input(1).count() : 0;
  return [=, apply = loop_for<W>(node), walk = broadcast_walk(node)](const Call& call) {
    check_divisors(call.input_bits(1), divisor_count);
    const Reader<W> a = call.input<W>(0);
    const Reader<W> b = call.input<W>(1);
    const Writer<W> y = call.output<W>();
    walk.in_parallel(call, [&](const Walk::Run& run) {
      Walk::Buffer<W> values = read_run(a, run, 0);
      apply(values.data(), read_run(b, run, 1).data(), run.count);
      y.write(run.position, 1, run.count, values.data());
    });
  };
}

template <typename W, typename Function>
void map_three(const Call& call, const Walk& walk, const std::array<Reader<W>, 3>& inputs,
               const Writer<W>& y, const Function& function) {
  walk.in_parallel(call, [&](const Walk::Run& run) {
    Walk::Buffer<W> a = read_run(inputs[0], run, 0);
    const Walk::Buffer<W> b = read_run(inputs[1], run, 1);
    const Walk::Buffer<W> c = read_run(inputs[2], run, 2);
    for (int64_t i = 0; i < run.count; ++i) {
      a[i] = function(a[i], b[i], c[i]);
    }
    y.write(run.position, 1, run.count, a.data());
  });
}

Kernel where_kernel(const Node& node) {
  return [walk = broadcast_walk(node)](const Call& call) {
    map_three<uint64_t>(call, walk, {call.input_bits(0), call.input_bits(1), call.input_bits(2)},
                        call.output_bits(), [](uint64_t condition, uint64_t a, uint64_t b) {
                          return condition != 0 ? a : b;
                        });
  };
}

template <typename Function>
Kernel quantization_kernel(const Node& node, Function function) {
  return [function, walk = broadcast_walk(node)](const Call& call) {
    map_three<double>(call, walk,
                      {call.input<double>(0), call.input<double>(1), call.input<double>(2)},
                      call.output<double>(), function);
  };
}

Kernel quantize_kernel(const Node& node) {
  // The quotient is a float unless the operands are wider, as in the runtimes that models were
  // calibrated on: a more exact one would break their ties differently. Storing saturates.
  const bool is_wide = node.input(0).dtype() == DType::Float64;
  return quantization_kernel(node, [is_wide](double x, double scale, double zero_point) {
    const double quotient = is_wide ? x / scale : static_cast<float>(x / scale);
    return std::isnan(quotient) ? zero_point : round_to_even(quotient) + zero_point;
  });
}

}  // namespace

Kernel broadcast_kernel(StepBuilder& /*steps*/, const Node& node) {
  switch (node.op()) {
    case Op::Where:
      return where_kernel(node);
    case Op::Quantize:
      return quantize_kernel(node);
    case Op::Dequantize:
      return quantization_kernel(
          node, [](double x, double scale, double zero_point) { return (x - zero_point) * scale; });
    default:
      return with_wide_type(node.input(0).dtype(),
                            [&]<typename W>(W) { return binary_kernel<W>(node); });
  }
}

}  // namespace tenon::reference

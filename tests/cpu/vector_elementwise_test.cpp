#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "vector/chain.hpp"
#include "vector_harness.hpp"

namespace tenon::test::vector {
namespace {

constexpr Number kInfinity = std::numeric_limits<float>::infinity();
constexpr Number kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr Number kLowest64 = std::numeric_limits<int64_t>::min();
constexpr Number kHighest64 = std::numeric_limits<int64_t>::max();

/// An ulp is between half of this and all of it, relative to the number.
constexpr double kUlp = 0x1p-23;

using Binary = Number (*)(Number, Number);

Tensor map(Tensor x, const std::function<double(double)>& function) {
  for (Number& element : x.elements) {
    element = function(static_cast<double>(element));
  }
  return x;
}

Tensor combine(const Tensor& a, const Tensor& b, Binary function, DType dtype) {
  Index shape = a.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = std::max(shape[axis], b.shape[axis]);
  }
  return tabulate(dtype, shape, [&](const Index& p) { return function(a.at(p), b.at(p)); });
}

/// Floats of every size and sign, many more where activations bend, and the special ones.
Tensor whole_range() {
  std::vector<Number> values{0, -0.0L, kInfinity, -kInfinity, kNaN, 1, -1, 0.5, 1.5, 2.5, -0.5};
  for (uint64_t bits = 1; bits < uint64_t{1} << 32; bits += 131071) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (int i = -15000; i < 15000; ++i) {
    values.push_back(static_cast<float>(i) * (i % 2 == 0 ? 0.00041F : 0.0071F));
  }
  return row_of(std::move(values));
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

double clamp(double x, double low, double high) {
  return std::isnan(x) ? x : std::clamp(x, low, high);
}

struct Unary {
  Op op;
  std::function<double(double)> expected;
  Tolerance tolerance = {};
  std::vector<Attribute> attributes = {};
};

std::vector<Unary> unary_functions() {
  using Reals = std::vector<float>;
  const Tolerance close{2 * kUlp, 0x1p-149};
  const Tolerance flushing{2.5 * kUlp, 1e-35};
  return {
      {Op::Abs, [](double x) { return std::abs(x); }},
      {Op::Neg, [](double x) { return -x; }},
      {Op::Sign, [](double x) { return clamp(x * 1e300, -1, 1); }},
      {Op::Floor, [](double x) { return std::floor(x); }},
      {Op::Ceil, [](double x) { return std::ceil(x); }},
      {Op::Round, [](double x) { return std::nearbyint(x); }},
      {Op::Sqrt, [](double x) { return std::sqrt(x); }},
      {Op::Relu, [](double x) { return x < 0 ? 0 : x; }},
      {Op::Exp, [](double x) { return std::exp(x); }, close},
      {Op::Log, [](double x) { return std::log(x); }, close},
      {Op::Erf, [](double x) { return std::erf(x); }, close},
      {Op::Sin, [](double x) { return std::sin(x); }, close},
      {Op::Cos, [](double x) { return std::cos(x); }, close},
      {Op::Tanh, [](double x) { return std::tanh(x); }, close},
      {Op::Sigmoid, sigmoid, flushing},
      {Op::Silu, [](double x) { return x * sigmoid(x); }, flushing},
      {Op::Softplus, [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }, flushing},
      {Op::HardSwish, [](double x) { return x * clamp(x + 3, 0, 6) / 6; }, close},
      {Op::Clip,
       [](double x) { return clamp(x, -1, 6); },
       {},
       {{"min", Reals{-1}}, {"max", Reals{6}}}},
      {Op::LeakyRelu, [](double x) { return x < 0 ? 2.5 * x : x; }, {}, {{"alpha", Reals{2.5}}}},
      {Op::HardSigmoid,
       [](double x) { return clamp(x / 4 + 0.5, 0, 1); },
       close,
       {{"alpha", Reals{0.25}}, {"beta", Reals{0.5}}}},
      {Op::Gelu,
       [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); },
       {5 * kUlp, 1e-35},
       {{"form", "erf"}}},
      // Far to the left, where the results are tiny, one ulp of x moves them by many.
      {Op::Gelu,
       [](double x) {
         return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
       },
       {4 * kUlp, 1e-8},
       {{"form", "tanh"}}},
  };
}

KERNEL_TEST(unary_range, "functions are within a few ulp over all floats, infinities and NaN too") {
  const Tensor x = whole_range();
  for (const Unary& f : unary_functions()) {
    const std::string name =
        check(kernels, {f.op, {x}, f.attributes}, map(x, f.expected), f.tolerance);
    CHECK(name.ends_with(std::string("_f32_") + kernels.instruction_set));
  }
}

KERNEL_TEST(unary_remainders, "functions take rows of every length") {
  for (const Unary& f : unary_functions()) {
    for (int64_t length = 1; length <= 49; ++length) {
      const Tensor x = random_tensor({length});
      check(kernels, {f.op, {x}, f.attributes}, map(x, f.expected), f.tolerance);
    }
  }
}

KERNEL_TEST(rare_functions, "the rarer float functions run too") {
  const std::vector<std::pair<Op, double (*)(double)>> functions{
      {Op::Tan, std::tan},     {Op::Asin, std::asin},   {Op::Acos, std::acos},
      {Op::Atan, std::atan},   {Op::Sinh, std::sinh},   {Op::Cosh, std::cosh},
      {Op::Asinh, std::asinh}, {Op::Acosh, std::acosh}, {Op::Atanh, std::atanh}};
  const Tensor x = random_tensor({500});
  for (const auto& [op, function] : functions) {
    check(kernels, {op, {x}}, map(x, function), {4 * kUlp});
  }
  const std::vector operands{row_of({7.5, -7.5, 7.5, 4, 1}), row_of({2, 2, -2, -2, 0})};
  check(kernels, {Op::Mod, operands, {{"sign", "dividend"}}}, row_of({1.5, -1.5, 1.5, 0, kNaN}));
  check(kernels, {Op::Mod, operands, {{"sign", "divisor"}}}, row_of({1.5, 0.5, -0.5, 0, kNaN}));
}

KERNEL_TEST(powers, "Pow agrees with pow, and is vectorized for the common constant exponents") {
  const Tensor x = whole_range();
  for (const double exponent : {2.0, 3.0, -1.0, 0.5, -0.5, 1.75}) {
    const std::string name =
        check(kernels, {Op::Pow, {x, constant(row_of({exponent}))}},
              map(x, [=](double base) { return std::pow(base, exponent); }), {2 * kUlp, 0x1p-149});
    CHECK(name.ends_with(exponent == 1.75 ? "baseline" : kernels.instruction_set));
  }
}

const std::vector<std::pair<Op, Binary>> kArithmetic{
    {Op::Add, [](Number a, Number b) { return a + b; }},
    {Op::Sub, [](Number a, Number b) { return a - b; }},
    {Op::Mul, [](Number a, Number b) { return a * b; }},
    {Op::Max, [](Number a, Number b) { return std::isunordered(a, b) ? kNaN : std::max(a, b); }},
    {Op::Min, [](Number a, Number b) { return std::isunordered(a, b) ? kNaN : std::min(a, b); }},
};

const std::vector<std::pair<Op, Binary>> kComparisons{
    {Op::Equal, [](Number a, Number b) -> Number { return a == b; }},
    {Op::Less, [](Number a, Number b) -> Number { return a < b; }},
    {Op::LessOrEqual, [](Number a, Number b) -> Number { return a <= b; }},
};

KERNEL_TEST(binary_specials, "float operators treat each pair of special values as IEEE 754 does") {
  Tensor a = row_of({0, -0.0L, 1, -2.5, 3, kInfinity, -kInfinity, kNaN, 0x1p-140, 0x1p127, 7, 8, 9,
                     10, 11, -12, 13});
  Tensor b = a;
  a.shape = {17, 1};
  b.shape = {1, 17};
  auto functions = kArithmetic;
  functions.emplace_back(Op::Div, [](Number x, Number y) { return x / y; });
  functions.emplace_back(Op::PRelu, [](Number x, Number y) { return x < 0 ? x * y : x; });
  for (const auto& [op, function] : functions) {
    check(kernels, {op, {a, b}}, combine(a, b, function, DType::Float32));
    check(kernels, {op, {b, a}}, combine(b, a, function, DType::Float32));
  }
  for (const auto& [op, function] : kComparisons) {
    check(kernels, {op, {a, b}}, combine(a, b, function, DType::Bool));
  }
}

/// `shape` with extent 1 along the axes whose bits are set.
Index collapse(Index shape, unsigned axes) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = (axes >> axis & 1U) != 0 ? 1 : shape[axis];
  }
  return shape;
}

KERNEL_TEST(broadcasting, "operands broadcast along any axes, whatever the inner extent") {
  std::vector<Index> shapes{{},           {3, 4, 5, 2}, {2, 700, 3},
                            {2, 3, 4500}, {5, 300, 47}, {40, 900, 2}};
  for (int64_t inner = 1; inner <= 35; ++inner) {
    shapes.push_back({3, inner});
  }
  for (const Index& shape : shapes) {
    for (unsigned first = 0; first < 1U << shape.size(); ++first) {
      for (unsigned second = 0; second < 1U << shape.size(); ++second) {
        if ((first & second) != 0) {
          continue;
        }
        for (const DType dtype : {DType::Float32, DType::Int64}) {
          const Tensor a = random_tensor(collapse(shape, first), dtype);
          const Tensor b = random_tensor(collapse(shape, second), dtype);
          check(kernels, {Op::Sub, {a, b}}, combine(a, b, kArithmetic[1].second, dtype));
        }
      }
    }
  }
}

KERNEL_TEST(where, "Where picks elements of every size from broadcast operands") {
  for (const DType dtype : {DType::Int8, DType::Float16, DType::Float32, DType::Float64}) {
    for (const Index& shape : {Index{2, 5, 3}, Index{3, 70, 67}}) {
      for (unsigned axes = 0; axes < 8; ++axes) {
        const Tensor condition = random_tensor(collapse(shape, axes), DType::Bool);
        const Tensor a = random_tensor(collapse(shape, ~axes), dtype);
        const Tensor b = random_tensor(collapse(shape, axes * 3), dtype);
        check(kernels, {Op::Where, {condition, a, b}}, tabulate(dtype, shape, [&](const Index& p) {
                return condition.at(p) != 0 ? a.at(p) : b.at(p);
              }));
      }
    }
  }
}

KERNEL_TEST(chains, "a chain of nodes runs as one step, with operands on either side") {
  for (const Index& shape : {Index{4, 5, 3}, Index{3, 200, 37}, Index{2, 2, 5000}}) {
    const Tensor mask = random_tensor(collapse(shape, 1), DType::Bool);
    const Tensor x = random_tensor(shape);
    const Tensor per_column = random_tensor(collapse(shape, 3));
    const Tensor per_row = random_tensor(collapse(shape, 4));
    const Tensor full = random_tensor(shape);
    const Tensor expected = tabulate(DType::Float32, shape, [&](const Index& p) {
      const Number picked = mask.at(p) != 0 ? x.at(p) : per_column.at(p);
      const Number value = std::max<Number>(per_row.at(p) - picked, 0);
      return value * value - full.at(p);
    });
    const std::string name = check_chain(kernels,
                                         {{Op::Where, {mask, x, per_column}},
                                          {Op::Sub, {per_row, kPrevious}},
                                          {Op::Relu, {kPrevious}},
                                          {Op::Mul, {kPrevious, kPrevious}},
                                          {Op::Sub, {kPrevious, full}}},
                                         {expected});
    CHECK(name ==
          std::string("where_f32_baseline+sub_relu_mul_sub_f32_") + kernels.instruction_set);
  }
}

KERNEL_TEST(tiles, "a chain changes its tile of a matrix and nothing else") {
  using namespace cpu::vector;
  constexpr size_t kWidth = 40;
  std::vector<float> operand(6 * kWidth);
  for (size_t i = 0; i < operand.size(); ++i) {
    operand[i] = static_cast<float>(i % 23);
  }
  std::vector links{make_link(kernels, Function::Sub), make_link(kernels, Function::Mul),
                    make_link(kernels, Function::Add), make_link(kernels, Function::Min),
                    make_link(kernels, Function::Affine, 2, 1)};
  links[0].operand = {operand.data(), kWidth, 1};
  links[0].operand_first = true;
  links[1].operand = {operand.data(), 0, 1};
  links[2].operand = {operand.data(), 1, 0};
  links[3].operand = {&operand[22], 0, 0};
  for (size_t columns = 0; columns <= kWidth; ++columns) {
    const size_t first = (kWidth - columns) / 2;
    std::vector<float> matrix(6 * kWidth, 5);
    std::vector<float> expected = matrix;
    for (size_t row = 2; row < 5; ++row) {
      for (size_t column = first; column < first + columns; ++column) {
        const float value = (operand[row * kWidth + column] - 5) * operand[column] + operand[row];
        expected[row * kWidth + column] = 2 * std::min(value, 22.0F) + 1;
      }
    }
    apply_chain(links, {&matrix[2 * kWidth + first], 3, columns, kWidth, 2, first});
    CHECK((matrix == expected));
  }
}

KERNEL_TEST(integers, "integer arithmetic, comparisons and logic are exact") {
  const auto bits = [](Number x) { return static_cast<int64_t>(x); };
  for (const DType dtype : {DType::Int32, DType::Int64, DType::Bool}) {
    const Tensor a = random_tensor({83}, dtype);
    const Tensor b = random_tensor({83}, dtype);
    const auto bitwise = [&](const auto& function) {
      return tabulate(dtype, {83},
                      [&](const Index& p) { return function(bits(a.at(p)), bits(b.at(p))); });
    };
    check(kernels, {Op::And, {a, b}}, bitwise(std::bit_and()));
    check(kernels, {Op::Or, {a, b}}, bitwise(std::bit_or()));
    check(kernels, {Op::Xor, {a, b}}, bitwise(std::bit_xor()));
    check(kernels, {Op::Not, {a}},
          map(a, [=](double x) { return (dtype == DType::Bool ? 1 : -1) - x; }));
    for (const auto& [op, function] : kComparisons) {
      check(kernels, {op, {a, b}}, combine(a, b, function, DType::Bool));
    }
    if (dtype == DType::Bool) {
      continue;
    }
    for (const auto& [op, function] : kArithmetic) {
      check(kernels, {op, {a, b}}, combine(a, b, function, dtype));
    }
    for (const Unary& f : unary_functions()) {
      if (f.op == Op::Abs || f.op == Op::Neg || f.op == Op::Sign || f.op == Op::Relu) {
        check(kernels, {f.op, {a}}, map(a, f.expected));
      }
    }
  }
}

KERNEL_TEST(division, "integers wrap, divide toward zero, and fail the run on a divisor of 0") {
  const auto row = [](std::vector<Number> values) {
    return row_of(std::move(values), DType::Int64);
  };
  const Tensor a = row({7, -7, 7, -7, kLowest64, 6});
  const Tensor b = row({2, 2, -2, -2, -1, -3});
  check(kernels, {Op::Div, {a, b}}, row({3, -3, -3, 3, kLowest64, -2}));
  check(kernels, {Op::Mod, {a, b}, {{"sign", "dividend"}}}, row({1, -1, 1, -1, 0, 0}));
  check(kernels, {Op::Mod, {a, b}, {{"sign", "divisor"}}}, row({1, 1, -1, -1, 0, 0}));
  check(kernels, {Op::Add, {row({kHighest64}), row({1})}}, row({kLowest64}));
  CHECK_THROWS_WITH(check(kernels, {Op::Div, {a, row({1, 1, 0, 1, 1, 1})}}, a),
                    doctest::Contains("divided by 0"));
}

KERNEL_TEST(casts, "Cast rounds, saturates and wraps as the operator declares") {
  const auto cast = [&](const Tensor& x, const Tensor& y) { check(kernels, {Op::Cast, {x}}, y); };
  const Tensor reals = row_of({-1.75, 0.5, 300, 0x1p70, -kInfinity, kNaN, -0.0L});
  cast(reals, row_of({-1, 0, 127, 127, -128, 0, 0}, DType::Int8));
  cast(reals, row_of({0, 0, 255, 255, 0, 0, 0}, DType::UInt8));
  cast(reals, row_of({-1, 0, 300, 0x1p31 - 1, -0x1p31, 0, 0}, DType::Int32));
  cast(reals, row_of({-1, 0, 300, kHighest64, kLowest64, 0, 0}, DType::Int64));
  cast(reals, row_of({1, 1, 1, 1, 1, 1, 0}, DType::Bool));
  cast(row_of({257, -1, 0x1p40}, DType::Int64), row_of({1, 255, 0}, DType::UInt8));
  cast(row_of({2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-24, kNaN}),
       row_of({2048, 2052, 65504, kInfinity, 0, 0x1p-23, kNaN}, DType::Float16));
  cast(row_of({257, 259, kNaN}), row_of({256, 260, kNaN}, DType::BFloat16));
  cast(row_of({-1.5, 0x1p100}, DType::BFloat16), row_of({-1.5, 0x1p100}));
  const std::vector types{DType::Float32, DType::Float64, DType::Int8, DType::UInt8,
                          DType::Int32,   DType::Int64,   DType::Bool};
  for (const DType from : types) {
    for (const DType to : types) {
      const bool has_bool = from == DType::Bool || to == DType::Bool;
      const Tensor x = random_tensor({37}, has_bool ? DType::Bool : DType::UInt8);
      cast(row_of(x.elements, from), row_of(x.elements, to));
    }
  }
  for (int64_t length = 1; length <= 33; ++length) {
    const Tensor x = random_tensor({length});
    cast(x, row_of(x.elements, DType::Float16));
    cast(row_of(x.elements, DType::Float16), x);
  }
}

KERNEL_TEST(quantization, "Quantize rounds to even and saturates, and Dequantize undoes it") {
  const Tensor scale = row_of({0.5});
  const Tensor x = row_of({0.25, 0.75, -0.25, -1.3L, 1e9, -kInfinity, kNaN});
  check(kernels, {Op::Quantize, {x, scale, row_of({3}, DType::Int8)}},
        row_of({3, 5, 3, 0, 127, -128, 3}, DType::Int8));
  check(kernels, {Op::Quantize, {x, scale, row_of({1}, DType::UInt16)}},
        row_of({1, 3, 1, 0, 65535, 0, 1}, DType::UInt16));
  for (const DType dtype : {DType::Int8, DType::UInt8, DType::Int16, DType::UInt16, DType::Int32}) {
    const Tensor stored = random_tensor({3, 41}, dtype);
    const Tensor zero = random_tensor({3, 1}, dtype);
    const Tensor scales{DType::Float32, {3, 1}, {0.25, 3, 0.75}};
    const Tensor real = tabulate(DType::Float32, stored.shape, [&](const Index& p) {
      return (stored.at(p) - zero.at(p)) * scales.at(p);
    });
    check(kernels, {Op::Dequantize, {stored, scales, zero}}, real);
    if (dtype != DType::Int32) {
      check(kernels, {Op::Quantize, {real, scales, zero}}, stored);
    }
  }
}

KERNEL_TEST(per_tensor, "a constant scale and zero point convert 8-bit rows of every length") {
  const Tensor scale = constant(row_of({0.375}));
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    const Tensor zero = constant(row_of({5}, dtype));
    const double lowest = dtype == DType::Int8 ? -128 : 0;
    for (int64_t length = 0; length <= 33; ++length) {
      const Tensor x = length == 0 ? whole_range() : random_tensor({length});
      Tensor stored = map(x, [=](double value) {
        const double steps = std::nearbyint(static_cast<float>(value) / 0.375F);
        return std::isnan(value) ? 5 : clamp(steps + 5, lowest, lowest + 255);
      });
      const Tensor real = map(stored, [](double value) { return (value - 5) * 0.375; });
      stored.dtype = dtype;
      CHECK(check(kernels, {Op::Quantize, {x, scale, zero}}, stored)
                .ends_with(kernels.instruction_set));
      CHECK(check(kernels, {Op::Dequantize, {stored, scale, zero}}, real)
                .ends_with(kernels.instruction_set));
    }
  }
}

KERNEL_TEST(declines, "a node without a kernel is declined with its operator and type") {
  const Tensor x = random_tensor({2}, DType::Float64);
  CHECK_THROWS_WITH(check(kernels, {Op::Exp, {x}}, x), "there is no Exp kernel for float64");
}

}  // namespace
}  // namespace tenon::test::vector

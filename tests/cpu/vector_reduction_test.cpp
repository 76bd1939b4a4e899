#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "vector_harness.hpp"

namespace tenon::test::vector {
namespace {

constexpr Number kInfinity = std::numeric_limits<float>::infinity();
constexpr Number kNaN = std::numeric_limits<float>::quiet_NaN();

using Line = std::vector<Number>;

/// Replaces each line of x along `axis` by `length` elements.
Tensor along(const Tensor& x, int64_t axis, int64_t length, DType dtype,
             const std::function<Line(const Line&)>& function) {
  Index shape = x.shape;
  shape[axis] = 1;
  std::vector<Line> lines;
  const Tensor numbers = tabulate(DType::Int64, shape, [&](Index p) {
    Line line;
    for (; p[axis] < x.shape[axis]; ++p[axis]) {
      line.push_back(x.at(p));
    }
    lines.push_back(function(line));
    return lines.size() - 1;
  });
  shape[axis] = length;
  return tabulate(dtype, shape, [&](const Index& p) {
    return lines[static_cast<size_t>(numbers.at(p))][p[axis]];
  });
}

Number sum(const Line& line) {
  return std::accumulate(line.begin(), line.end(), Number{0});
}

Number reduce_line(Op op, const Line& line) {
  switch (op) {
    case Op::ReduceSum:
      return sum(line);
    case Op::ReduceMean:
      return sum(line) / line.size();
    case Op::ReduceProd:
      return std::accumulate(line.begin(), line.end(), Number{1}, std::multiplies());
    default:
      if (std::isnan(sum(line))) {
        return kNaN;
      }
      return op == Op::ReduceMax ? std::ranges::max(line) : std::ranges::min(line);
  }
}

void check_reduction(const Kernels& kernels, Op op, const Tensor& x, const Index& axes) {
  Tensor expected = x;
  for (const int64_t axis : axes) {
    expected = along(expected, axis, 1, x.dtype,
                     [op](const Line& line) { return Line{reduce_line(op, line)}; });
  }
  check(kernels, {op, {x}, {{"axes", axes}}}, expected, {1e-6, op == Op::ReduceMean ? 1e-6 : 0});
}

/// Each with the axis to work along: every remainder of the length and of the inner extent, and
/// sizes that several threads share.
std::vector<std::pair<Index, int64_t>> axis_cases() {
  std::vector<std::pair<Index, int64_t>> cases{
      {{700, 131}, 1}, {{1, 49, 2100}, 1}, {{3, 1100, 70}, 1}, {{9001}, 0}, {{3000, 2}, 1}};
  for (int64_t extent = 1; extent <= 81; ++extent) {
    cases.push_back({{3, extent}, 1});
    cases.push_back({{2, extent % 19 + 1, extent}, 1});
    cases.push_back({{37, extent}, 1});
  }
  return cases;
}

KERNEL_TEST(reduces_one_axis, "reductions take every length and inner extent") {
  for (const auto& [shape, axis] : axis_cases()) {
    for (const Op op : {Op::ReduceSum, Op::ReduceMean, Op::ReduceMax, Op::ReduceMin}) {
      check_reduction(kernels, op, random_tensor(shape), {axis});
    }
  }
}

KERNEL_TEST(reduces_any_axes, "reductions take any set of axes, and integers") {
  for (unsigned set = 0; set < 32; ++set) {
    Index axes;
    for (int64_t axis = 0; axis < 5; ++axis) {
      if ((set >> axis & 1U) != 0) {
        axes.push_back(axis);
      }
    }
    const Index shape{3, 4, 1, 2, 5};
    check_reduction(kernels, Op::ReduceMean, random_tensor(shape), axes);
    check_reduction(kernels, Op::ReduceSum, random_tensor(shape, DType::Int64), axes);
    check_reduction(kernels, Op::ReduceMax, random_tensor(shape, DType::Int32), axes);
    check_reduction(kernels, Op::ReduceMin, random_tensor(shape, DType::Bool), axes);
  }
  for (const DType dtype : {DType::Float32, DType::Int64}) {
    check_reduction(kernels, Op::ReduceProd, random_tensor({7, 9}, dtype), {0});
    check_reduction(kernels, Op::ReduceProd, random_tensor({9, 7}, dtype), {1});
  }
}

KERNEL_TEST(keeps_nan, "a NaN anywhere makes the maximum and the minimum NaN") {
  const Tensor x = tabulate(DType::Float32, {83, 83},
                            [](const Index& p) { return p[0] == p[1] ? kNaN : p[0] - p[1]; });
  for (const int64_t axis : {0, 1}) {
    check_reduction(kernels, Op::ReduceMax, x, {axis});
    check_reduction(kernels, Op::ReduceMin, x, {axis});
  }
}

KERNEL_TEST(long_sums, "a long sum does not drift") {
  const auto tenth = [](const Index&) { return 0.1F; };
  check(kernels, {Op::ReduceMean, {tabulate(DType::Float32, {500000}, tenth)}}, row_of({0.1F}),
        {1e-5});
  check(kernels, {Op::ReduceMean, {tabulate(DType::Float32, {250000, 2}, tenth)}},
        {DType::Float32, {1, 2}, {0.1F, 0.1F}}, {1e-5});
}

void check_softmax(const Kernels& kernels, const Tensor& x, int64_t axis) {
  for (const Op op : {Op::Softmax, Op::LogSoftmax}) {
    const Tensor expected = along(x, axis, x.shape[axis], x.dtype, [op](Line line) {
      const Number peak = std::ranges::max(line);
      double total = 0;
      for (const Number value : line) {
        total += std::exp(static_cast<double>(value - peak));
      }
      for (Number& value : line) {
        const double logarithm = static_cast<double>(value - peak) - std::log(total);
        value = op == Op::Softmax ? std::exp(logarithm) : logarithm;
      }
      return line;
    });
    check(kernels, {op, {x}, {{"axis", Index{axis}}}}, expected,
          {1e-6, op == Op::Softmax ? 0 : 2e-7});
  }
}

KERNEL_TEST(softmaxes, "Softmax and LogSoftmax take every length on any axis") {
  for (const auto& [shape, axis] : axis_cases()) {
    check_softmax(kernels, random_tensor(shape), axis);
  }
}

KERNEL_TEST(softmax_extremes, "Softmax is right for large logits and masks, and keeps NaN") {
  const Number lowest = std::numeric_limits<float>::lowest();
  const Tensor x{DType::Float32,
                 {6, 3},
                 {1000, 1001, -1000, -kInfinity, 2, 3, lowest, lowest, lowest, lowest, 0, 1,
                  -kInfinity, -kInfinity, -kInfinity, 1, kNaN, 2}};
  check_softmax(kernels, x, 1);
  check_softmax(kernels,
                tabulate(x.dtype, {3, 6}, [&](const Index& p) { return x.at({p[1], p[0]}); }), 0);
  check_softmax(kernels,
                tabulate(x.dtype, {6, 33}, [&](const Index& p) { return x.at({p[0], p[1] % 3}); }),
                1);
}

void check_norm(const Kernels& kernels, Op op, const Tensor& x, bool has_weights, double error) {
  const int64_t length = x.shape[1];
  const Tensor scale = has_weights ? random_tensor({length}) : kAbsent;
  const Tensor bias = has_weights && op == Op::LayerNorm ? random_tensor({length}) : kAbsent;
  const Tensor expected = along(x, 1, length, x.dtype, [&](Line line) {
    const Number mean = op == Op::LayerNorm ? sum(line) / length : 0;
    Number variance = 0;
    for (const Number value : line) {
      variance += (value - mean) * (value - mean) / length;
    }
    for (int64_t i = 0; i < length; ++i) {
      line[i] = (line[i] - mean) / std::sqrt(variance + 0.125) * (has_weights ? scale.at({i}) : 1);
      line[i] += bias.elements.empty() ? 0 : bias.at({i});
    }
    return line;
  });
  check(kernels, {op, {x, scale, bias}, {{"epsilon", std::vector{0.125F}}}}, expected, {0, error});
}

KERNEL_TEST(norms, "LayerNorm and RmsNorm take every length, and a mean far above the spread") {
  for (const Op op : {Op::LayerNorm, Op::RmsNorm}) {
    for (int64_t length = 1; length <= 81; ++length) {
      check_norm(kernels, op, random_tensor({3, length}), length % 3 != 0, 3e-6);
    }
    check_norm(kernels, op, random_tensor({100, 771}), true, 3e-6);
  }
  Tensor shifted = random_tensor({2, 64});
  for (Number& element : shifted.elements) {
    element += 4096;
  }
  check_norm(kernels, Op::LayerNorm, shifted, false, 2e-4);
}

/// With many ties, and for floats a few NaNs.
Tensor tied_tensor(const Index& shape, DType dtype) {
  Tensor x = random_tensor(shape, DType::Int32);
  x.dtype = dtype;
  for (Number& element : x.elements) {
    element = element == 100 && is_float(dtype) ? kNaN : std::trunc(element / 8);
  }
  return x;
}

/// The positions of a line, greatest or least first, and otherwise in order.
Line ranking(const Line& line, bool greatest, Number nan_counts_as) {
  const auto key = [&](Number position) {
    const Number value = line[static_cast<size_t>(position)];
    return (std::isnan(value) ? nan_counts_as : value) * (greatest ? -1 : 1);
  };
  Line positions(line.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {},
                    [&](Number position) { return std::pair(key(position), position); });
  return positions;
}

const std::vector<std::pair<Index, int64_t>> kSelectionCases{
    {{9, 1}, 1}, {{40, 333}, 1}, {{2, 45, 300}, 1}, {{7, 3}, 0}};

KERNEL_TEST(arg_reduces, "ArgMax and ArgMin break ties as asked, and NaN wins") {
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Int64}) {
    for (const auto& [shape, axis] : kSelectionCases) {
      const Tensor x = tied_tensor(shape, dtype);
      for (const Op op : {Op::ArgMax, Op::ArgMin}) {
        for (const std::string ties : {"first", "last"}) {
          check(kernels, {op, {x}, {{"axis", Index{axis}}, {"ties", ties}}},
                along(x, axis, 1, DType::Int64, [&](Line line) {
                  if (ties == "last") {
                    std::ranges::reverse(line);
                  }
                  const bool greatest = op == Op::ArgMax;
                  const Number best = ranking(line, greatest, greatest ? kInfinity : -kInfinity)[0];
                  return Line{ties == "last" ? line.size() - 1 - best : best};
                }));
        }
      }
    }
  }
}

KERNEL_TEST(top_k, "TopK sorts the best first and equal ones by index, with NaN greatest") {
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Int64}) {
    for (const auto& [shape, axis] : kSelectionCases) {
      const Tensor x = tied_tensor(shape, dtype);
      for (const int64_t k : {int64_t{1}, shape[axis] / 9 + 1, shape[axis]}) {
        for (const int64_t largest : {0, 1}) {
          const Tensor indices = along(x, axis, k, DType::Int64, [&](const Line& line) {
            return ranking(line, largest != 0, kInfinity);
          });
          const Tensor values = tabulate(dtype, indices.shape, [&, along_axis = axis](Index p) {
            p[along_axis] = static_cast<int64_t>(indices.at(p));
            return x.at(p);
          });
          check_chain(kernels,
                      {{Op::TopK,
                        {x},
                        {{"axis", Index{axis}}, {"k", Index{k}}, {"largest", Index{largest}}}}},
                      {values, indices});
        }
      }
    }
  }
}

KERNEL_TEST(cumulates, "Cumulate runs either way, with or without the element itself") {
  for (const DType dtype : {DType::Float32, DType::Int64}) {
    for (int64_t flags = 0; flags < 8; ++flags) {
      const bool multiplies = (flags & 4) != 0;
      const int64_t exclusive = flags & 1;
      const int64_t reverse = flags >> 1 & 1;
      for (const Index& shape : {Index{3, 5, 1}, Index{40, 4, 70}}) {
        const Tensor x = random_tensor(shape, dtype);
        const Tensor expected = along(x, 1, shape[1], dtype, [&](const Line& line) {
          Line totals;
          for (int64_t i = 0; i < shape[1]; ++i) {
            const Line terms = reverse != 0 ? Line(line.begin() + i + exclusive, line.end())
                                            : Line(line.begin(), line.begin() + i + 1 - exclusive);
            totals.push_back(reduce_line(multiplies ? Op::ReduceProd : Op::ReduceSum, terms));
          }
          return totals;
        });
        check(kernels,
              {Op::Cumulate,
               {x},
               {{"axis", Index{1}},
                {"reduction", multiplies ? "mul" : "add"},
                {"exclusive", Index{exclusive}},
                {"reverse", Index{reverse}}}},
              expected);
      }
    }
  }
}

}  // namespace
}  // namespace tenon::test::vector

// Softmax and the normalisations: each rewrites every line of x from that line's statistics.
#include <cmath>
#include <limits>
#include <span>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

/// rewrite(call, values) changes the values of one line in place.
template <typename Rewrite>
Kernel rewrite_lines(StepBuilder& steps, const Lines& lines, Rewrite rewrite) {
  return [=, scratch = WorkerScratch<double>(steps, lines.length)](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    const Writer<double> y = call.output<double>();
    call.parallel_for(lines.count, lines.length, [&](int64_t line, uint32_t worker) {
      double* values = call.scratch(scratch, worker);
      x.read(lines.start(line), lines.stride, lines.length, values);
      rewrite(call, std::span(values, lines.length));
      y.write(lines.start(line), lines.stride, lines.length, values);
    });
  };
}

void softmax(std::span<double> values, bool logarithmic) {
  double greatest = -std::numeric_limits<double>::infinity();
  for (const double value : values) {
    greatest = maximum(greatest, value);
  }
  double sum = 0;
  for (double& value : values) {
    const double exponential = std::exp(value - greatest);
    value = logarithmic ? value - greatest : exponential;
    sum += exponential;
  }
  const double log_sum = std::log(sum);
  for (double& value : values) {
    value = logarithmic ? value - log_sum : value / sum;
  }
}

void subtract_mean(std::span<double> values) {
  double sum = 0;
  for (const double value : values) {
    sum += value;
  }
  for (double& value : values) {
    value -= sum / static_cast<double>(values.size());
  }
}

void divide_by_root_mean_square(std::span<double> values, double epsilon) {
  double sum = 0;
  for (const double value : values) {
    sum += value * value;
  }
  const double root = std::sqrt(sum / static_cast<double>(values.size()) + epsilon);
  for (double& value : values) {
    value /= root;
  }
}

void combine_with_input(const Call& call, size_t input, Combine<double> combine,
                        std::span<double> values) {
  if (!call.has_input(input)) {
    return;
  }
  const Reader<double> operand = call.input<double>(input);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = combine(values[i], operand[i]);
  }
}

}  // namespace

Kernel softmax_kernel(StepBuilder& steps, const Node& node) {
  const bool logarithmic = node.op() == Op::LogSoftmax;
  return rewrite_lines(
      steps, Lines(node.input(0), node.integer("axis")),
      [=](const Call&, std::span<double> values) { softmax(values, logarithmic); });
}

Kernel normalize_kernel(StepBuilder& steps, const Node& node) {
  const Lines lines(node.input(0), std::ssize(node.input(0).shape()) - 1);
  const bool centers = node.op() == Op::LayerNorm;
  const double epsilon = node.real("epsilon");
  return rewrite_lines(steps, lines, [=](const Call& call, std::span<double> values) {
    if (centers) {
      subtract_mean(values);
    }
    divide_by_root_mean_square(values, epsilon);
    combine_with_input(call, 1, multiply<double>, values);
    combine_with_input(call, 2, add<double>, values);
  });
}

}  // namespace tenon::reference

#include "noise.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace tenon::conform {
namespace {

/// The least number that float16 rounds to infinity.
constexpr double kHalfOverflow = 65520;

std::vector<double> doubles_of(const Tensor& tensor) {
  std::vector<double> values(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    values[i] = tensor.as_double(i);
  }
  return values;
}

double root_mean_square(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) {
    sum += std::isfinite(value) ? value * value : 0;
  }
  return std::sqrt(sum / std::max(static_cast<double>(values.size()), 1.0));
}

}  // namespace

/// At least 1 in size, so that rounding to the tensor's type cannot undo it.
double Noise::draw() {
  const double number = random_.real(-0.5, 0.5);
  return sign_ * (number + std::copysign(1.0, number));
}

void Noise::disturb_operand(Accuracy accuracy, Tensor& operand) {
  if (accuracy == Accuracy::Sum || accuracy == Accuracy::Mixing || accuracy == Accuracy::Winograd) {
    disturb_result(Accuracy::Relative, operand);
  }
}

void Noise::disturb_result(Accuracy accuracy, Tensor& result) {
  if (accuracy == Accuracy::Exact || !is_float(result.dtype())) {
    return;
  }
  const double unit = tolerance(result.dtype(), arithmetic_);
  const double least = least_normal(computed_as(result.dtype(), arithmetic_));
  std::vector<double> values = doubles_of(result);
  double base = accuracy == Accuracy::Absolute ? 0.25 : 0;
  if (accuracy == Accuracy::Mixing || accuracy == Accuracy::Winograd) {
    base = (accuracy == Accuracy::Winograd ? 4 : 1) * root_mean_square(values);
  }
  for (double& value : values) {
    const double direction = draw();
    double magnitude = std::abs(value);
    if (accuracy == Accuracy::Arbitrary) {
      value = std::nan("");
    } else if (std::isfinite(value)) {
      magnitude *=
          accuracy == Accuracy::Exponential ? 1 + std::abs(std::log(magnitude + least)) : 1;
      value += direction * (unit * (magnitude + base) + (std::abs(value) < least ? least : 0));
      // Only float16 has a range that the drawn numbers leave.
      const bool overflows = computed_as(result.dtype(), arithmetic_) == DType::Float16 &&
                             std::abs(value) >= kHalfOverflow;
      value *= overflows ? std::numeric_limits<double>::infinity() : 1;
    }
  }
  result = Tensor::from_doubles(result.dtype(), result.extents(), values);
}

void Noise::disturb_means(const Tensor& x, const std::optional<Tensor>& scale, double epsilon,
                          Tensor& result) {
  const int64_t width = x.extents().back();
  std::vector<double> values = doubles_of(result);
  for (int64_t first = 0; first < x.count(); first += width) {
    double mean = 0;
    for (int64_t i = 0; i < width; ++i) {
      mean += x.as_double(first + i) / static_cast<double>(width);
    }
    double variance = 0;
    for (int64_t i = 0; i < width; ++i) {
      variance += std::pow(x.as_double(first + i) - mean, 2) / static_cast<double>(width);
    }
    // Statistics are in at least float32.
    const double unit = std::min(tolerance(x.dtype()), tolerance(DType::Float32));
    const double shift = draw() * unit * mean / std::sqrt(variance + epsilon);
    for (int64_t i = 0; i < width; ++i) {
      values[first + i] += shift * (scale ? scale->as_double(i) : 1);
    }
  }
  result = Tensor::from_doubles(result.dtype(), result.extents(), values);
}

}  // namespace tenon::conform

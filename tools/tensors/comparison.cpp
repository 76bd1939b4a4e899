#include "tools/tensors/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string position_text(size_t index, std::span<const int64_t> shape) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto extent = static_cast<size_t>(shape[axis]);
    text = fmt::format("{}{}{}", axis == 0 ? "" : ", ", index % extent, text);
    index /= extent;
  }
  return text;
}

std::string difference_text(const TensorView& actual, const TensorView& expected, size_t index) {
  return fmt::format("element [{}] is {} instead of {}", position_text(index, actual.extents()),
                     element_text(element(actual, index), actual.type()),
                     element_text(element(expected, index), expected.type()));
}

}  // namespace

Comparison compare(const TensorView& actual, const TensorView& expected, Tolerance tolerance) {
  const DType dtype = expected.type();
  if (actual.type() != dtype || !std::ranges::equal(actual.extents(), expected.extents())) {
    return {
        false, kInfinity,
        fmt::format("it is {} {} instead of {} {}", name_of(actual.type()),
                    shape_text(actual.extents()), name_of(dtype), shape_text(expected.extents()))};
  }

  Number error_squares = 0;
  Number expected_squares = 0;
  Number expected_sum = 0;
  Number greatest = 0;
  size_t worst = 0;
  const size_t count = expected.count();
  for (size_t i = 0; i < count; ++i) {
    const Number got = element(actual, i);
    const Number wanted = element(expected, i);
    if (!std::isfinite(got) || !std::isfinite(wanted)) {
      if (got == wanted || (std::isnan(got) && std::isnan(wanted))) {
        continue;
      }
      return {false, kInfinity, difference_text(actual, expected, i)};
    }
    const Number error = std::abs(got - wanted);
    error_squares += error * error;
    expected_squares += wanted * wanted;
    expected_sum += wanted;
    if (error > greatest) {
      greatest = error;
      worst = i;
    }
  }
  if (greatest == 0) {
    return {true, 0, ""};
  }

  const bool has_levels = dtype == DType::Int8 || dtype == DType::UInt8;
  if (has_levels && tolerance.centers_levels) {
    tolerance.absolute = std::max(tolerance.absolute, 1.0);
    // No spread is taken to be below the one level that rounding may move an element by.
    expected_squares =
        std::max<Number>(expected_squares - expected_sum * expected_sum / count, count);
  }
  const double relative_error =
      expected_squares == 0 ? kInfinity
                            : static_cast<double>(std::sqrt(error_squares / expected_squares));
  const bool is_rounded = is_float(dtype) || has_levels;
  const bool is_close = relative_error <= tolerance.relative || greatest <= tolerance.absolute;
  return {is_rounded && is_close, relative_error, difference_text(actual, expected, worst)};
}

}  // namespace tenon::tools

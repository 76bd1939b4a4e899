// From the values that an activation took to its scale and zero point.
#pragma once

#include "tools/quantize/histogram.hpp"
#include "tools/quantize/report.hpp"
#include "tools/quantize/request.hpp"

namespace tenon::quantize {

/// No scale is smaller, so that the product of two is a normal float.
inline constexpr double kLeastScale = 0x1p-60;

/// Always includes 0, which padding and Relu need to be exact.
struct Range {
  double low = 0;
  double high = 0;

  double width() const { return high - low; }
};

Range choose_range(const Histogram& histogram, const Recipe& recipe);

/// The least range that holds both.
Range hull(Range a, Range b);

/// A range of width 0 gets a scale of 1.
Encoding encoding_of(Range range);

/// An estimate of the relative L2 error of rounding and clipping the values.
double encoding_error(const Histogram& histogram, Encoding encoding);

}  // namespace tenon::quantize

#include "levels.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::conform {
namespace {

/// Calls `convert` with each element, its scale and its zero point.
template <typename Convert>
Tensor converted(const Tensor& tensor, const Quantization& meaning, DType to, Convert convert) {
  const int64_t inner =
      meaning.is_uniform()
          ? 1
          : core::element_count(std::span(tensor.extents()).subspan(meaning.axis + 1));
  std::vector<double> values(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const size_t channel = (i / inner) % meaning.scales.size();
    values[i] = convert(tensor.as_double(i), meaning.scales[channel], meaning.zero_points[channel]);
  }
  return Tensor::from_doubles(to, tensor.extents(), values);
}

}  // namespace

Tensor to_reals(const Tensor& levels, const Quantization& meaning) {
  return converted(levels, meaning, DType::Float32,
                   [](double level, double scale, double zero) { return (level - zero) * scale; });
}

Tensor to_levels(const Tensor& reals, const Quantization& meaning, Noise* noise) {
  const double lowest = meaning.dtype == DType::Int8 ? -128 : 0;
  return converted(reals, meaning, meaning.dtype, [&](double real, double scale, double zero) {
    const double steps = real / scale + (noise != nullptr ? noise->level_error() : 0);
    return std::clamp((std::isnan(steps) ? 0 : std::nearbyint(steps)) + zero, lowest, lowest + 255);
  });
}

}  // namespace tenon::conform

#include "half_range.hpp"

#include <cmath>

namespace tenon::gpu {

HalfFit half_fit(float largest_magnitude) {
  // Below 2^-10, what a subnormal loses is no longer small beside the largest element.
  if (largest_magnitude != 0 && largest_magnitude < 0x1p-10F) {
    return HalfFit::Vanishes;
  }
  if (largest_magnitude <= 64) {
    return HalfFit::Modest;
  }
  return largest_magnitude <= 65504 ? HalfFit::Large : HalfFit::Overflows;
}

HalfFit half_fit(sdk::Host host, const sdk::Value& constant) {
  return *host.pack<HalfFit>({&constant, 1}, "range for float16", 1, [&](HalfFit* fit) {
    float largest = 0;
    for (int64_t i = constant.count(); i-- > 0 && !std::isnan(largest);) {
      const float magnitude = std::abs(real_element(constant, i));
      largest = magnitude <= largest ? largest : magnitude;
    }
    *fit = half_fit(largest);
  });
}

float real_element(const sdk::Value& constant, int64_t index) {
  switch (constant.dtype()) {
    case DType::Float16:
      return static_cast<float>(constant.data<Float16>()[index]);
    case DType::BFloat16:
      return static_cast<float>(constant.data<BFloat16>()[index]);
    default:
      return constant.data<float>()[index];
  }
}

}  // namespace tenon::gpu

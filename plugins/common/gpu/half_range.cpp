#include "half_range.hpp"

namespace tenon::gpu {

HalfFit half_fit(sdk::Host host, const sdk::Value& constant) {
  return *host.pack<HalfFit>({&constant, 1}, "range for float16", 1, [&](HalfFit* fit) {
    *fit = find_half_fit(constant.count(), [&](int64_t i) { return real_element(constant, i); });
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

#include <cmath>

#include <doctest/doctest.h>

#include <tenon/sdk/half.hpp>

namespace tenon {
namespace {

/// The value that IEEE 754 gives a positive pattern, taking the highest exponent as finite.
float defined_value(uint32_t bits, int fraction_bits, int bias) {
  const auto exponent = static_cast<int>(bits >> fraction_bits);
  const uint32_t fraction = bits & ((1U << fraction_bits) - 1);
  const uint32_t significand = exponent == 0 ? 2 * fraction : fraction + (1U << fraction_bits);
  return std::ldexp(static_cast<float>(significand), exponent - bias - fraction_bits);
}

template <typename Half>
int count_faults(uint32_t infinity, int fraction_bits, int bias) {
  int faults = 0;
  const auto expect = [&](float value, uint32_t bits) {
    faults += Half(value).bits == bits && Half(-value).bits == (bits | 0x8000) ? 0 : 1;
  };
  for (uint32_t bits = 0; bits < infinity; ++bits) {
    const float value = defined_value(bits, fraction_bits, bias);
    const float spacing = defined_value(bits | 1, fraction_bits, bias) -
                          defined_value(bits & ~1U, fraction_bits, bias);
    const float tie = value + spacing / 2;
    faults += static_cast<float>(Half(value)) == value ? 0 : 1;
    expect(value, bits);
    expect(std::nextafter(tie, 0.0F), bits);
    expect(tie, bits + bits % 2);
    expect(std::nextafter(tie, INFINITY), bits + 1);
  }
  expect(INFINITY, infinity);
  return faults + (std::isnan(static_cast<float>(Half(NAN))) ? 0 : 1);
}

TEST_CASE("every 16-bit float converts exactly, and what lies between rounds to nearest even") {
  CHECK(count_faults<Float16>(0x7C00, 10, 15) == 0);
  CHECK(count_faults<BFloat16>(0x7F80, 7, 127) == 0);
}

}  // namespace
}  // namespace tenon

// The 16-bit float types, as storage: arithmetic happens in float.
#pragma once

#include <bit>
#include <cstdint>

namespace tenon {

/// IEEE 754 binary16. Conversion rounds to nearest even.
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;

  explicit Float16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    uint32_t result = 0;
    if (magnitude > 0x7F800000U) {
      result = 0x7E00U;
    } else if (magnitude >= 0x47800000U) {
      result = 0x7C00U;
    } else if (magnitude < 0x38800000U) {
      // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the sum does the rounding.
      result = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      const uint32_t rebiased = magnitude - 0x38000000U;
      result = (rebiased + 0xFFFU + ((rebiased >> 13) & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(result | ((word >> 16) & 0x8000U));
  }

  explicit operator float() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + 0x38000000U;
    if (magnitude >= 0x7C00U) {
      word = (magnitude << 13) | 0x7F800000U;
    } else if (magnitude < 0x400U) {
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return std::bit_cast<float>(sign | word);
  }
};

/// The upper half of a float. Conversion rounds to nearest even.
struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;

  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    const uint32_t rounded = is_nan ? word | 0x400000U : word + 0x7FFFU + ((word >> 16) & 1U);
    bits = static_cast<uint16_t>(rounded >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace tenon

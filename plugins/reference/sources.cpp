// Operators without inputs.
#include <atomic>
#include <cmath>
#include <memory>
#include <numbers>
#include <random>

#include "kernel.hpp"

namespace tenon::reference {
namespace {

/// Number `index` of the SplitMix64 sequence that starts from `seed`.
uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

int significant_bits(DType dtype) {
  switch (dtype) {
    case DType::BFloat16:
      return 8;
    case DType::Float16:
      return 11;
    case DType::Float32:
      return 24;
    default:
      return 53;
  }
}

/// In [0, 1), with no more than `digits` bits, so that storing it cannot round it up to 1.
double uniform(uint64_t bits, int digits) {
  return std::ldexp(static_cast<double>(bits >> (64 - digits)), -digits);
}

/// The Box-Muller transform.
double normal(uint64_t radius_bits, uint64_t angle_bits) {
  const double radius = std::sqrt(-2 * std::log(1 - uniform(radius_bits, 53)));
  return radius * std::cos(2 * std::numbers::pi * uniform(angle_bits, 53));
}

}  // namespace

Kernel iota_kernel(StepBuilder& /*steps*/, const Node& node) {
  return [count = node.output().count()](const Call& call) {
    const Writer<int64_t> y = call.output<int64_t>();
    for (int64_t i = 0; i < count; ++i) {
      y.set(i, i);
    }
  };
}

Kernel random_kernel(StepBuilder& /*steps*/, const Node& node) {
  const bool is_normal = node.text("distribution") == "normal";
  const int digits = significant_bits(node.output().dtype());
  const bool draws_anew = node.integer("seed") < 0;
  const auto next_seed = std::make_shared<std::atomic<uint64_t>>(node.integer("seed"));
  if (draws_anew) {
    std::random_device device;
    *next_seed = std::uniform_int_distribution<uint64_t>()(device);
  }
  return [=, count = node.output().count()](const Call& call) {
    // Scrambling the seed keeps the sequences of neighbouring seeds apart.
    const uint64_t seed = random_bits(next_seed->fetch_add(draws_anew ? 1 : 0), 0);
    const Writer<double> y = call.output<double>();
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits = random_bits(seed, 2 * i);
      y.set(i, is_normal ? normal(bits, random_bits(seed, 2 * i + 1)) : uniform(bits, digits));
    }
  };
}

}  // namespace tenon::reference

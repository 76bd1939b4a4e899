#include "data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tenon::conform {
namespace {

using Kind = Domain::Kind;

double special_float(Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double magnitude = random.pick(
      {0.0, 1.0, 1e-30, 1e-4, 9.5, 20.0, 87.0, 100.0, 3e4, 3e9, 1e30, kInfinity, std::nan("")});
  return random.chance(0.5) ? magnitude : -magnitude;
}

double draw_float(Random& random, const Domain& domain, bool has_ties) {
  if (domain.kind == Kind::Range) {
    return random.real(domain.low, domain.high);
  }
  if (domain.kind == Kind::NonZero) {
    const double magnitude = has_ties ? random.pick({0.5, 1.0, 2.0}) : random.real(0.25, 3);
    return random.chance(0.5) ? magnitude : -magnitude;
  }
  if (domain.kind == Kind::Special && random.chance(0.15)) {
    return special_float(random);
  }
  if (domain.kind == Kind::Masked && random.chance(0.3)) {
    return random.pick({-1e4, -1e30, -std::numeric_limits<double>::infinity()});
  }
  if (has_ties) {
    return static_cast<double>(random.between(-7, 7)) / 2;
  }
  const double width = random.chance(0.1) ? 7 : 2;
  return random.real(-width, width);
}

/// Its low bits are the element. The ends of both the signed and the unsigned range are common.
int64_t any_integer(Random& random, DType dtype) {
  const uint64_t sign_bit = uint64_t{1} << (8 * size_of(dtype) - 1);
  const uint64_t edge = random.pick<uint64_t>({sign_bit, sign_bit - 1, UINT64_MAX, 0, 1});
  return static_cast<int64_t>(random.chance(0.3) ? edge : random.bits());
}

int64_t draw_integer(Random& random, DType dtype, const Domain& domain, bool is_small, size_t i) {
  if (domain.kind == Kind::Indices) {
    const int64_t limit = domain.limits[i % domain.limits.size()];
    return random.between(-limit, limit - 1);
  }
  if (dtype == DType::Bool) {
    return random.between(0, 1);
  }
  if (domain.kind == Kind::Range) {
    return random.between(std::llround(std::floor(domain.low)),
                          std::llround(std::ceil(domain.high)));
  }
  const int64_t value =
      is_small ? random.between(is_unsigned(dtype) ? 0 : -5, 5) : any_integer(random, dtype);
  return domain.kind == Kind::NonZero && static_cast<uint8_t>(value) == 0 ? value + 1 : value;
}

}  // namespace

Domain Domain::weights(int64_t fan_in) {
  const double bound = std::sqrt(3.0 / static_cast<double>(std::max<int64_t>(fan_in, 1)));
  return range(-bound, bound);
}

Tensor draw_tensor(Random& random, DType dtype, const Extents& extents, const Domain& domain) {
  const auto count = static_cast<size_t>(core::element_count(extents));
  if (is_float(dtype)) {
    const bool has_ties = random.chance(0.25);
    std::vector<double> values(count);
    for (double& value : values) {
      value = draw_float(random, domain, has_ties);
    }
    return Tensor::from_doubles(dtype, extents, values);
  }
  const bool is_small = random.chance(0.6);
  std::vector<int64_t> values(count);
  for (size_t i = 0; i < count; ++i) {
    values[i] = draw_integer(random, dtype, domain, is_small, i);
  }
  return Tensor::from_integers(dtype, extents, values);
}

int64_t draw_extent(Random& random, int64_t most) {
  int64_t extent = random.between(1, 7);
  if (random.chance(0.45)) {
    extent = random.pick({8, 8, 16, 16, 24, 32, 48, 64, 96, 128, 256});
    extent += random.between(-1, 1);
  } else if (random.chance(0.2)) {
    extent = random.between(1, most);
  }
  return extent <= most ? extent : random.between(1, most);
}

Shape draw_shape(Random& random, size_t rank) {
  int64_t budget = random.chance(0.04) ? 100'000 : 2000;
  Shape shape(rank);
  for (const int64_t axis : random.permutation(rank)) {
    const int64_t extent = draw_extent(random, budget);
    budget /= extent;
    shape[axis] = extent;
  }
  if (rank != 0 && random.chance(0.05)) {
    shape[random.below(rank)] = 0;
  }
  return shape;
}

}  // namespace tenon::conform

#include "extremes.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "lowering.hpp"
#include "zero_points.hpp"

namespace tenon::cpu::int8 {
namespace {

/// How many weights of one column follow each other.
size_t run_of(const sdk::Node& product) {
  const sdk::Value weights = product.input(1);
  if (is_convolution(product)) {
    return static_cast<size_t>(sdk::product(weights.shape().subspan(1)));
  }
  return product.flag("transpose_b") ? static_cast<size_t>(weights.shape().back()) : 1;
}

/// A column's sums run through all the matrices of a batch, which can only overstate them.
Extremes scan(const sdk::Value& weights, std::span<const int32_t> zeros, size_t run) {
  const SignedBytes bytes(weights.data(), weights.dtype());
  const auto count = static_cast<size_t>(weights.count());
  std::vector<int64_t> magnitudes(zeros.size());
  std::vector<int64_t> totals(zeros.size());
  int32_t largest = 0;
  for (size_t first = 0; first < count;) {
    for (size_t column = 0; column < zeros.size(); ++column, first += run) {
      int64_t magnitude = 0;
      int64_t total = 0;
      for (size_t i = first; i < first + run; ++i) {
        const int32_t weight = bytes[i] - zeros[column];
        magnitude += std::abs(weight);
        total += weight;
        largest = std::max(largest, std::abs(weight));
      }
      magnitudes[column] += magnitude;
      totals[column] += total;
    }
  }
  Extremes extremes{largest, 0};
  for (size_t column = 0; column < zeros.size(); ++column) {
    // The worst input is 255 under all the weights of one sign, and 0 under the others.
    const int64_t of_one_sign = (magnitudes[column] + std::abs(totals[column])) / 2;
    extremes.sum = std::max(extremes.sum, 255 * of_one_sign);
  }
  return extremes;
}

}  // namespace

bool has_known_weights(const sdk::Node& product) {
  return product.input(1).is_constant() && known_weight_zeros(product);
}

Extremes find_extremes(const sdk::Host& host, const sdk::Node& product) {
  const sdk::Value weights = product.input(1);
  const std::vector<int32_t> zeros = known_weight_zeros(product).value();
  const size_t run = run_of(product);
  const std::string format = "extremes " + std::string(name_of(weights.dtype())) + ' ' +
                             std::to_string(zeros.size()) + 'x' + std::to_string(run) +
                             spell_zeros(zeros);
  return *host.pack<Extremes>({&weights, 1}, format, 1,
                              [&](Extremes* found) { *found = scan(weights, zeros, run); });
}

}  // namespace tenon::cpu::int8

// Bounds that a product's constant weights put on its arithmetic, whatever the input.
#pragma once

#include <cstdint>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/host.hpp>

namespace tenon::cpu::int8 {

/// Magnitudes, with the weights less their zero points.
struct Extremes {
  int64_t weight;
  int64_t sum;  ///< For the levels as they are, and also for the levels less any zero point.
};

/// Whether the weights and their zero points are constants.
bool has_known_weights(const sdk::Node& product);

/// They are kept in the store, so that another input size need not read the weights again.
Extremes find_extremes(const sdk::Host& host, const sdk::Node& product);

}  // namespace tenon::cpu::int8

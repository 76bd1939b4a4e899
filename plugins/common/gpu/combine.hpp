#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include <tenon/sdk/graph.hpp>

namespace tenon::gpu {

/// The number that combine.cl has for the `reduction` attribute of a scatter or a Cumulate.
inline int64_t combination_of(const sdk::Node& node) {
  constexpr std::array<std::string_view, 5> kNames{"none", "add", "mul", "max", "min"};
  return std::ranges::find(kNames, node.text("reduction")) - kNames.begin();
}

}  // namespace tenon::gpu

// Finding the nodes for which a vendor's compiler refuses a partition.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver.hpp"

namespace tenon::npu {

struct Rejection {
  uint32_t node;
  std::string words;  ///< The vendor's.
};

struct Refusal {
  std::string words;  ///< Of the whole partition.
  /// Empty if the nodes at fault were not found.
  std::vector<Rejection> rejections;
};

/// Tries each node that `words` name alone, but for its conversions. If none is at fault, it
/// bisects, for a bounded number of compilations. Where nodes fail only together, the last of them
/// is blamed.
Refusal explain_refusal(sdk::Host host, const Driver& driver, sdk::Graph graph, std::string words);

/// For the cache.
std::string to_text(const Refusal& refusal);
std::optional<Refusal> parse_refusal(std::string_view text, uint32_t node_count);

}  // namespace tenon::npu

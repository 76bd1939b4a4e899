// Decides which units run in integers, and so which values are quantized.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "tools/quantize/units.hpp"

namespace tenon::quantize {

enum class Storage : uint8_t {
  Float,
  Both,  ///< Computed in float, which float readers get, and quantized for the others.
  Integers,
};

struct Assignment {
  std::vector<bool> is_integer;  ///< By unit.
  std::vector<Storage> storage;  ///< By value.
};

/// Every Layer is in integers unless its index is in `kept`. Another unit is if its operands are
/// integers anyway and its result leads to such a layer. Keeping more layers never quantizes a
/// value that was in float.
Assignment assign(const Graph& graph, std::span<const Unit> units, const std::set<size_t>& kept);

/// Only that layer in integers, with the roundings of `whole` that keeping it in float would spare.
Assignment isolate(std::span<const Unit> units, const Assignment& whole, size_t layer);

}  // namespace tenon::quantize

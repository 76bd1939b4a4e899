// Which values that outlast a stage may use the same memory, one after another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

struct Stage;

/// Sizes are not known before the stages run, so what is shared is whole buffers, which grow. The
/// assignment never changes, so that sizes seen before need no new memory.
struct Slots {
  std::vector<uint32_t> of_value;  ///< Meaningful for the outputs of stages.
  uint32_t count = 0;
};

/// An output of the graph has a slot to itself.
Slots assign_slots(const Graph& graph, std::span<const Stage> stages);

}  // namespace tenon::core

// The operators that share a way of being lowered. lowering.cpp lists the families.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/graph.hpp>

#include "builder.hpp"
#include "strided_view.hpp"

namespace tenon::gpu {

/// What becomes one step. Its last node has a result with an element in it.
struct Work {
  std::span<const sdk::Node> nodes;   ///< A chain, whose head is the family's.
  const strided::ViewedStep* viewed;  ///< Null unless the family has `viewed_inputs`.

  const sdk::Node& head() const { return nodes.front(); }
};

struct Family {
  /// Nothing for a node that is not this family's. No operand is float64, has more than 2^31 - 1
  /// bytes, or exceeds a buffer, and the node is not quantized unless the family asks for those.
  std::optional<sdk::Answer> (*supports)(const sdk::Node& node, const Traits& traits);

  void (*lower)(Builder& builder, const Work& work);

  /// Whether `next` can join the step of `chain`, as for sdk::match_chains. Null if none can.
  bool (*extends)(std::span<const sdk::Node> chain, const sdk::Node& next,
                  const Traits& traits) = nullptr;

  /// How many inputs the step reads through strides, absorbing the nodes that lead to them and
  /// those that transpose its result. Not with `extends`.
  size_t viewed_inputs = 0;

  bool takes_quantized_nodes = false;
};

}  // namespace tenon::gpu

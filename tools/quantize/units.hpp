// Groups a graph's nodes as the integer kernels fuse them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::quantize {

using core::Graph;
using core::Node;
using core::NodeId;
using core::ValueId;

enum class Role : uint8_t {
  Float,       ///< Has no integer form.
  Layer,       ///< A Conv or MatMul with constant weights. It can also give a float result.
  Arithmetic,  ///< From integers to integers with an encoding of their own.
  Concat,
  Movement,  ///< Picks among its operand's elements, so its result keeps their encoding.
};

/// A node, with the bias and the Relu or Clip after it if nothing else reads what lies between.
struct Unit {
  Role role = Role::Float;
  NodeId head = core::kNoNode;
  NodeId bias_addition = core::kNoNode;  ///< Only after a MatMul.
  std::vector<ValueId> operands;         ///< Those that are integers if the unit is.
  ValueId result = core::kNoValue;
};

/// In the order of their heads.
std::vector<Unit> find_units(const Graph& graph);

/// Whether it is a convolution or a matrix product, and so has a line in the report.
bool is_product(const Node& node);

/// Why a product cannot be a Layer; empty if it can.
std::string obstacle_to_int8(const Graph& graph, const Node& product);

/// Whether the graph or a body in it already has integer arithmetic or its encodings.
bool is_quantized(const Graph& graph);

}  // namespace tenon::quantize

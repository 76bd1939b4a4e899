// Which kernel computes an elementwise node.
#pragma once

#include <optional>

#include <tenon/sdk/graph.hpp>

#include "kernels.hpp"

namespace tenon::cpu::vector {

inline bool is_constant_scalar(const sdk::Value& value) {
  return value.is_constant() && value.count() == 1;
}

struct FunctionCall {
  Function function;
  float alpha = 0;
  float beta = 0;
  size_t inputs = 1;  ///< How many of the node's first inputs the function reads.
};

/// The vector function that computes a node, if there is one.
std::optional<FunctionCall> find_function(const sdk::Node& node);

/// The same for the real numbers that the node's operands hold or stand for.
std::optional<FunctionCall> find_real_function(const sdk::Node& node);

/// A kernel in plain C++ for a node that no vector function computes, or null. It reads all the
/// node's inputs, and needs a column stride of 1 in each.
ElementwiseKernel find_baseline_kernel(const sdk::Node& node);

/// Whether the node is arithmetic on float16. `supports` declines that, so it comes only from
/// narrowing.hpp, and runs on a table of float16 kernels.
bool is_half_function(const sdk::Node& node);

}  // namespace tenon::cpu::vector

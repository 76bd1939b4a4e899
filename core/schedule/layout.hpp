// What moving a node's axes does to its attributes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// Axis i of the stored tensor is axis order[i] of the value that it stands for.
using AxisOrder = std::vector<int64_t>;

AxisOrder natural_order(size_t rank);
AxisOrder channels_last_order(size_t rank);
AxisOrder inverse(const AxisOrder& order);

/// result[i] = first[second[i]]
AxisOrder compose(const AxisOrder& first, const AxisOrder& second);

/// Convolution and pooling, whose first input and result have a layout.
bool has_layout(const Node& node);

/// Whether a node works in any order of axes, if all its operands of the result's rank have it.
bool works_in_any_order(const Node& node);

/// The attributes that make such a node work on tensors stored in `order`.
Attributes reorder_attributes(const Node& node, const AxisOrder& order);

}  // namespace tenon::core

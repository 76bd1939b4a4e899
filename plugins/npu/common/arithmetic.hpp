#pragma once

#include <algorithm>
#include <ranges>
#include <utility>

#include <tenon/sdk/cost.hpp>

namespace tenon::npu {

/// The precision to report for a partition, which is that of its heaviest node, on a device that
/// computes floats in `floats` and quantized nodes in `levels`.
inline DType arithmetic_of(sdk::Graph graph, DType floats, DType levels) {
  const auto work = [&](uint32_t index) {
    const sdk::Node node = graph.node(index);
    return std::pair(sdk::count_flops(node), node.output().count());
  };
  const sdk::Node node =
      graph.node(std::ranges::max(std::views::iota(0U, graph.node_count()), {}, work));
  if (node.is_quantized()) {
    return levels;
  }
  const DType dtype = node.input(node.op() == Op::Where ? 1 : 0).dtype();
  return is_float(dtype) || is_float(node.output().dtype()) ? floats : dtype;
}

}  // namespace tenon::npu

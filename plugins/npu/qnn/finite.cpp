#include "finite.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <tenon/sdk/half.hpp>

namespace tenon::npu::qnn {
namespace {

constexpr float kLargestHalf = 65504;

template <typename T>
bool is_bounded(const sdk::Value& constant) {
  return std::ranges::all_of(std::span(constant.data<T>(), constant.count()), [](T number) {
    return std::abs(static_cast<float>(number)) <= kLargestHalf;
  });
}

template <typename Test>
bool any_input(const sdk::Node& node, const Test& test) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i) && test(node.input(i))) {
      return true;
    }
  }
  return false;
}

bool is_layer(const sdk::Node& node) {
  const Op op = node.op();
  return op == Op::Conv || op == Op::ConvTranspose || op == Op::MatMul || node.is_quantized();
}

bool follows_layer(sdk::Graph graph, const sdk::Node& node) {
  std::vector<bool> is_needed(graph.value_count());
  is_needed[node.output().index()] = true;
  for (uint32_t index = node.index() + 1; index-- > 0;) {
    const sdk::Node earlier = graph.node(index);
    bool leads_here = false;
    for (size_t i = 0; i < earlier.output_count(); ++i) {
      leads_here = leads_here || is_needed[earlier.output(i).index()];
    }
    if (leads_here) {
      if (is_layer(earlier)) {
        return true;
      }
      earlier.for_each_value([&](const sdk::Value& value) { is_needed[value.index()] = true; });
    }
  }
  return false;
}

bool feeds_layer(sdk::Graph graph, const sdk::Node& node) {
  std::vector<bool> is_fed(graph.value_count());
  for (uint32_t index = node.index(); index < graph.node_count(); ++index) {
    const sdk::Node later = graph.node(index);
    if (index == node.index() ||
        any_input(later, [&](const sdk::Value& value) -> bool { return is_fed[value.index()]; })) {
      if (is_layer(later)) {
        return true;
      }
      for (size_t i = 0; i < later.output_count(); ++i) {
        is_fed[later.output(i).index()] = true;
      }
    }
  }
  return false;
}

}  // namespace

bool has_unbounded_constant(const sdk::Node& node) {
  return any_input(node, [](const sdk::Value& value) {
    return value.is_constant() &&
           ((value.dtype() == DType::Float32 && !is_bounded<float>(value)) ||
            (value.dtype() == DType::Float16 && !is_bounded<Float16>(value)));
  });
}

bool reads_floats_outside_layers(sdk::Graph graph, const sdk::Node& node) {
  const auto is_computed_float = [](const sdk::Value& value) {
    return is_float(value.dtype()) && !value.is_constant();
  };
  return any_input(node, is_computed_float) && !follows_layer(graph, node) &&
         !feeds_layer(graph, node);
}

}  // namespace tenon::npu::qnn

#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

#include "test_graph.hpp"

namespace tenon::test {

/// A Conv or ConvTranspose with channels last. Lists left empty take their usual defaults.
struct ConvCase {
  Shape input;
  int64_t outputs = 0;
  Shape kernel;
  Shape strides;
  Shape pads;
  Shape dilations;
  int64_t groups = 1;
  bool has_bias = true;
  bool has_constant_weights = true;

  uint32_t add_to(TestGraph& graph, uint32_t x, Op op = Op::Conv) const {
    const size_t axes = kernel.size();
    ConvCase full = *this;
    full.strides.resize(axes, 1);
    full.dilations.resize(axes, 1);
    full.pads.resize(2 * axes, 0);
    Shape result{input.front()};
    for (size_t axis = 0; axis < axes; ++axis) {
      const int64_t reach = (kernel[axis] - 1) * full.dilations[axis] + 1;
      const int64_t padding = full.pads[axis] + full.pads[axes + axis];
      const int64_t extent = input[axis + 1];
      result.push_back(op == Op::Conv ? (extent + padding - reach) / full.strides[axis] + 1
                                      : (extent - 1) * full.strides[axis] + reach - padding);
    }
    result.push_back(outputs);

    Shape filters = op == Op::Conv ? Shape{outputs, input.back() / groups}
                                   : Shape{input.back(), outputs / groups};
    filters.insert(filters.end(), kernel.begin(), kernel.end());
    const float scale = 2 / std::sqrt(1.0F + sdk::product(filters) / static_cast<float>(outputs));
    return graph.node(
        op,
        {x, has_constant_weights ? graph.constant(filters, scale) : graph.input(filters, scale),
         has_bias ? graph.constant({outputs}) : TENON_NO_VALUE},
        {result},
        {{"strides", full.strides},
         {"dilations", full.dilations},
         {"pads", full.pads},
         {"groups", Shape{groups}},
         {"channels_last", Shape{1}}});
  }

  std::string describe() const {
    std::string text;
    for (const Shape& list : {input, {outputs}, kernel, strides, pads, dilations, {groups}}) {
      for (const int64_t number : list) {
        text += std::to_string(number) + ' ';
      }
      text += "| ";
    }
    return text;
  }
};

inline int64_t pick(std::mt19937& random, std::initializer_list<int64_t> choices) {
  return choices.begin()[random() % choices.size()];
}

/// Small and awkward along every axis, with at least one window.
inline ConvCase random_conv(std::mt19937& random, int64_t group_channels, int64_t group_outputs,
                            int64_t groups) {
  ConvCase conv{.input = {pick(random, {1, 1, 2})},
                .outputs = group_outputs * groups,
                .groups = groups,
                .has_bias = random() % 2 == 0,
                .has_constant_weights = random() % 4 != 0};
  const int64_t axes = pick(random, {1, 2, 2, 2, 3});
  conv.pads.resize(2 * axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    conv.kernel.push_back(pick(random, {1, 2, 3, 3, axes == 3 ? 1 : 5}));
    conv.strides.push_back(pick(random, {1, 1, 2, 3}));
    conv.dilations.push_back(pick(random, {1, 1, 1, 2}));
    conv.pads[axis] = pick(random, {0, 1, 2, 4});
    conv.pads[axes + axis] = pick(random, {0, 1, 3});
    const int64_t reach = (conv.kernel[axis] - 1) * conv.dilations[axis] + 1;
    const int64_t least = std::max<int64_t>(1, reach - conv.pads[axis] - conv.pads[axes + axis]);
    conv.input.push_back(
        least + static_cast<int64_t>(random() % (axes == 1 ? 90 : 30 / axes / (axes - 1))));
  }
  conv.input.push_back(group_channels * groups);
  return conv;
}

}  // namespace tenon::test

#pragma once

#include <cmath>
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

}  // namespace tenon::test

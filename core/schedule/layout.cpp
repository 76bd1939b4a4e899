#include "schedule/layout.hpp"

#include <algorithm>
#include <numeric>

#include "graph/signature.hpp"

namespace tenon::core {
namespace {

Dim moved_axis(const Dim& axis, const AxisOrder& order) {
  return inverse(order)[static_cast<size_t>(axis.constant())];
}

/// Reorders a list with one entry an axis, or several such lists end to end.
Dims reordered(const Dims& values, const AxisOrder& order) {
  Dims result;
  for (size_t list = 0; list < values.size(); list += order.size()) {
    for (const int64_t axis : order) {
      result.push_back(values[list + static_cast<size_t>(axis)]);
    }
  }
  return result;
}

bool names_axes(const Attribute& attribute) {
  return attribute.name == "axis" || attribute.name == "axes";
}

}  // namespace

AxisOrder natural_order(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder channels_last_order(size_t rank) {
  AxisOrder order = natural_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

AxisOrder inverse(const AxisOrder& order) {
  AxisOrder result(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    result[static_cast<size_t>(order[i])] = static_cast<int64_t>(i);
  }
  return result;
}

AxisOrder compose(const AxisOrder& first, const AxisOrder& second) {
  AxisOrder result = second;
  for (int64_t& axis : result) {
    axis = first[static_cast<size_t>(axis)];
  }
  return result;
}

bool has_layout(const Node& node) {
  return std::ranges::count(node.attributes, "channels_last", &Attribute::name) != 0;
}

bool works_in_any_order(const Node& node) {
  constexpr std::string_view kRules =
      "same|bit_cast|broadcast|slice|concat|pad|expand|reduce|arg_reduce|along_axis|top_k|resize";
  const auto has_open_axis = [](const Attribute& a) {
    return names_axes(a) && !is_constant(a.values);
  };
  return has_choice(kRules, signature_of(node.op).declaration->shape_rule) &&
         std::ranges::none_of(node.attributes, has_open_axis);
}

Attributes reorder_attributes(const Node& node, const AxisOrder& order) {
  Attributes attributes = node.attributes;
  for (Attribute& attribute : attributes) {
    if (names_axes(attribute)) {
      for (Dim& axis : attribute.values) {
        axis = moved_axis(axis, order);
      }
    } else if (has_choice("shape|starts|steps|pads|scales|region", attribute.name)) {
      attribute.values = reordered(attribute.values, order);
    }
  }
  return attributes;
}

}  // namespace tenon::core

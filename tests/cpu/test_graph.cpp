#include "test_graph.hpp"

#include <cstring>
#include <utility>

namespace tenon::test {
namespace {

tenon_attribute view_of(const Attribute& attribute) {
  const auto view = [&](const auto& list) {
    // The variant's alternatives are in the order of the kinds.
    const auto kind = static_cast<uint32_t>(TENON_ATTRIBUTE_INTS + attribute.value.index());
    return tenon_attribute{attribute.name, list.data(), kind, static_cast<uint32_t>(list.size())};
  };
  return std::visit(view, attribute.value);
}

}  // namespace

uint32_t TestGraph::add_value(const Shape& shape, size_t count, float scale) {
  Value& value = values_.emplace_back(shape, count, random_);
  for (float& element : value.elements.span()) {
    element *= scale;
  }
  value.view = {.size = sizeof(tenon_value),
                .dtype = TENON_FLOAT32,
                .name = "value",
                .shape = value.shape.data(),
                .rank = static_cast<uint32_t>(shape.size())};
  value_views_.push_back(&value.view);
  return values_.size() - 1;
}

uint32_t TestGraph::input(const Shape& shape, float scale) {
  return inputs_.emplace_back(add_value(shape, sdk::product(shape), scale));
}

uint32_t TestGraph::constant(const Shape& shape, float scale) {
  const uint32_t index = add_value(shape, sdk::product(shape), scale);
  tenon_value& view = values_[index].view;
  view.is_constant = 1;
  view.data = elements(index);
  view.constant_id = index;
  return index;
}

uint32_t TestGraph::integer_input(const std::vector<int32_t>& integers) {
  const uint32_t index = input({static_cast<int64_t>(integers.size())});
  values_[index].view.dtype = TENON_INT32;
  std::memcpy(elements(index), integers.data(), integers.size() * sizeof(int32_t));
  return index;
}

uint32_t TestGraph::node(Op op, std::vector<uint32_t> inputs,
                         const std::vector<Shape>& output_shapes,
                         std::vector<Attribute> attributes) {
  Node& added = nodes_.emplace_back();
  added.inputs = std::move(inputs);
  added.attributes = std::move(attributes);
  for (const Shape& extents : output_shapes) {
    added.outputs.push_back(add_value(extents, 0, 1));
  }
  for (const Attribute& attribute : added.attributes) {
    added.attribute_views.push_back(view_of(attribute));
  }
  added.view = {.size = sizeof(tenon_node),
                .op = static_cast<tenon_op>(op),
                .name = "node",
                .inputs = added.inputs.data(),
                .outputs = added.outputs.data(),
                .attributes = added.attribute_views.data(),
                .input_count = static_cast<uint32_t>(added.inputs.size()),
                .output_count = static_cast<uint32_t>(added.outputs.size()),
                .attribute_count = static_cast<uint32_t>(added.attributes.size())};
  node_views_.push_back(&added.view);
  return added.outputs.front();
}

uint32_t TestGraph::elementwise(Op op, const std::vector<uint32_t>& inputs,
                                std::vector<Attribute> attributes) {
  const auto count = [&](uint32_t value) { return sdk::product(shape(value)); };
  return node(op, inputs, {shape(std::ranges::max(inputs, {}, count))}, std::move(attributes));
}

tenon_graph TestGraph::view() const {
  return {.size = sizeof(tenon_graph),
          .value_count = static_cast<uint32_t>(value_views_.size()),
          .node_count = static_cast<uint32_t>(node_views_.size()),
          .input_count = static_cast<uint32_t>(inputs_.size()),
          .output_count = static_cast<uint32_t>(outputs_.size()),
          .values = value_views_.data(),
          .nodes = node_views_.data(),
          .inputs = inputs_.data(),
          .outputs = outputs_.data()};
}

}  // namespace tenon::test

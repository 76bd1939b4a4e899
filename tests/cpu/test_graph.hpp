// Builds graphs for a plugin's table directly, with shapes given by the test.
#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include <tenon/sdk/graph.hpp>

#include "guarded_floats.hpp"

namespace tenon::test {

using Shape = std::vector<int64_t>;

struct Attribute {
  const char* name;
  std::variant<Shape, std::vector<float>, std::string> value;
};

class TestGraph {
 public:
  /// Both hold random numbers in [-scale, scale).
  uint32_t input(const Shape& shape, float scale = 1);
  uint32_t constant(const Shape& shape, float scale = 1);
  uint32_t integer_input(const std::vector<int32_t>& integers);

  /// Returns the first output; the others follow it.
  uint32_t node(Op op, std::vector<uint32_t> inputs, const std::vector<Shape>& output_shapes,
                std::vector<Attribute> attributes = {});

  /// A node whose result has the shape of its largest input.
  uint32_t elementwise(Op op, const std::vector<uint32_t>& inputs,
                       std::vector<Attribute> attributes = {});

  void output(uint32_t value) { outputs_.push_back(value); }

  const Shape& shape(uint32_t value) const { return values_[value].shape; }
  float* elements(uint32_t value) const { return values_[value].elements.data(); }

  /// Valid until the graph next changes.
  tenon_graph view() const;

 private:
  struct Value {
    Value(const Shape& extents, size_t count, std::mt19937& random)
        : shape(extents), elements(count, random) {}

    Shape shape;
    GuardedFloats elements;
    tenon_value view{};
  };

  struct Node {
    std::vector<uint32_t> inputs;
    std::vector<uint32_t> outputs;
    std::vector<Attribute> attributes;
    std::vector<tenon_attribute> attribute_views;
    tenon_node view{};
  };

  uint32_t add_value(const Shape& shape, size_t count, float scale);

  std::mt19937 random_{1};
  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::vector<const tenon_value*> value_views_;
  std::vector<const tenon_node*> node_views_;
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> outputs_;
};

}  // namespace tenon::test

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/onnx/proto.hpp"
#include "formats/var.hpp"
#include "graph/name_table.hpp"

namespace tenon::core::onnx {

/// What an ONNX value is while the graph is built: a tensor, a sequence, or nothing. An optional is
/// what it holds.
struct Item {
  Item() = default;
  Item(Var var) : tensor(var) {}

  static Item of_sequence(Vars elements) {
    Item item;
    item.sequence = std::move(elements);
    return item;
  }

  static Item of_constant(Builder& builder, const TensorProto& proto);

  bool is_absent() const { return !tensor && !sequence && !stacked && stored == nullptr; }

  /// These throw if it is something else.
  Var as_tensor() const;
  const Vars& as_sequence() const;

  Var tensor;
  std::optional<Vars> sequence;

  /// In a loop's body, `sequence` may be only what this iteration has appended to that one.
  const Item* tail_of = nullptr;

  /// A sequence whose length is not known, as its elements along a new first axis.
  Var stacked;

  const TensorProto* stored = nullptr;  ///< If it comes straight from the file.
};

using Items = std::vector<Item>;

/// Where a graph is being lowered: what its nodes share with those of the graphs inside it.
struct Frame {
  /// Notes work that is about to be done, and throws if there has been too much.
  void count_nodes(int64_t count) const;

  const ModelProto& model;
  const Opsets& opsets;
  int64_t& added_nodes;  ///< Those lowered so far, less the number that the model has.
  std::string name_prefix;

  /// Within a function: the values of its attributes.
  std::map<std::string_view, const AttributeProto*> arguments;
};

/// The named values of one instance of a graph or function.
class Scope {
 public:
  Scope(const Frame& frame, Builder& builder) : frame_(frame), builder_(builder) { define("", {}); }

  const Frame& frame() const { return frame_; }
  Builder& builder() const { return builder_; }

  void define(std::string_view name, Item item);

  /// The empty name is absent, and an undefined one throws.
  const Item& find(std::string_view name) const;

  /// Lowers a graph whose inputs and captures have been defined, and gives its outputs.
  Items lower(const GraphProto& graph);

 private:
  void lower(const NodeProto& node);

  const Frame& frame_;
  Builder& builder_;
  NameTable<Item> items_;
};

}  // namespace tenon::core::onnx

#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "formats/paddle/program.hpp"
#include "formats/var.hpp"

namespace tenon::core::paddle {

/// What a variable holds while the graph is built: a tensor, or an array of them.
struct Item {
  Item() = default;
  Item(Var var) : tensor(var) {}

  static Item of_array(Vars elements);

  /// These throw if it is the other.
  Var as_tensor() const;
  const Vars& as_array() const;

  Var tensor;
  std::optional<Vars> array;
};

using Tensors = std::unordered_map<std::string, Tensor>;

/// What the scopes of one import share.
struct Frame {
  const Program& program;
  Tensors& weights;  ///< Those that have been read.
  int64_t operations_lowered = 0;

  /// For each variable that an operator was to write and did not, which output that is.
  std::unordered_map<std::string, std::string> left_out;
};

/// The variables of one run through a block.
class Scope {
 public:
  /// It sees the weights, and the variables of `outer`, which must have the same builder.
  Scope(Frame& frame, Builder& builder, const Scope* outer = nullptr)
      : frame_(frame), builder_(builder), outer_(outer) {}

  Frame& frame() const { return frame_; }
  Builder& builder() const { return builder_; }

  void define(const std::string& name, Item item) { items_[name] = std::move(item); }

  /// Null unless it has been written or, being a weight, read.
  const Item* written(const std::string& name) const;

  bool has(const std::string& name) const;

  /// Throws if there is none.
  Item find(const std::string& name);

  void lower(const Block& block);

 private:
  void lower(const Operation& operation);

  Frame& frame_;
  Builder& builder_;
  const Scope* outer_;
  std::unordered_map<std::string, Item> items_;
};

}  // namespace tenon::core::paddle

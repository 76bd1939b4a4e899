#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/onnx/scope.hpp"

namespace tenon::core::onnx {

/// One ONNX node, as its lowering sees it. It notes which inputs and attributes were looked at, so
/// that none is ever ignored by accident. An attribute of the wrong type throws.
class Call {
 public:
  Call(const Scope& scope, const NodeProto& node);

  const Scope& scope() const { return scope_; }
  const NodeProto& node() const { return node_; }
  Builder& builder() const { return scope_.builder(); }

  /// The version of the node's domain.
  int64_t opset() const;

  size_t input_count() const { return node_.inputs.size(); }
  const Item& item(size_t index);
  bool has(size_t index) { return !item(index).is_absent(); }
  Var input(size_t index);
  Var optional(size_t index) { return has(index) ? input(index) : Var(); }
  Vars inputs(size_t first = 0);

  /// Whether the node names that output.
  bool wants(size_t output) const;

  /// Null if the attribute is absent.
  const AttributeProto* find(std::string_view name);

  /// Accepts attributes that cannot change the result.
  void allow(std::initializer_list<std::string_view> names);

  /// Without a fallback, an absent attribute throws.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  float real(std::string_view name, std::optional<float> fallback = std::nullopt);
  std::string_view text(std::string_view name, const char* fallback = nullptr);
  bool flag(std::string_view name, bool fallback = false);
  DType dtype(std::string_view name, std::optional<DType> fallback = std::nullopt);
  const GraphProto& graph(std::string_view name);

  /// An attribute that must be present and from 1 to INT32_MAX.
  int64_t positive(std::string_view name, std::optional<int64_t> fallback = std::nullopt);

  /// A text that must be one of `choices`, the first of which is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);

  /// Empty if the attribute is absent.
  Extents integers(std::string_view name);
  std::vector<float> reals(std::string_view name);
  Names texts(std::string_view name);

  /// `count` integers, which are all `fallback` if the attribute is absent or empty.
  Dims integers(std::string_view name, size_t count, int64_t fallback);

  /// Integers that are an attribute in older opsets and an input in newer ones.
  std::optional<Dims> list(std::string_view name, size_t index);

  /// Throws for any input or attribute that was not looked at.
  void check_all_used() const;

 private:
  const AttributeProto* find(std::string_view name, AttributeProto::Type type, bool is_required);

  const Scope& scope_;
  const NodeProto& node_;
  std::vector<bool> inputs_used_;
  std::vector<bool> attributes_used_;
};

/// A node's outputs. Those at the end that the node does not name may be left off.
struct Results {
  Results(Var value) : items{value} {}
  Results(Item item) : items{std::move(item)} {}
  Results(std::initializer_list<Var> values) : items(values.begin(), values.end()) {}
  Results(const Vars& values) : items(values.begin(), values.end()) {}
  Results(Items all) : items(std::move(all)) {}

  Items items;
};

}  // namespace tenon::core::onnx

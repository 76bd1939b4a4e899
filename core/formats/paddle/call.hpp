#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/paddle/scope.hpp"

namespace tenon::core::paddle {

using Words = std::initializer_list<std::string_view>;

/// One operator, as its lowering sees it. It notes which inputs and attributes were looked at, so
/// that none is ever ignored by accident. An attribute may be an operand, as in PIR.
class Call {
 public:
  Call(Scope& scope, const Operation& operation) : scope_(scope), operation_(operation) {}

  Scope& scope() const { return scope_; }
  const Operation& operation() const { return operation_; }
  const std::string& type() const { return operation_.type; }
  Builder& builder() const { return scope_.builder(); }

  bool has(std::string_view slot) const { return !operation_.input(slot).empty(); }
  std::vector<Item> items(std::string_view slot);
  Item item(std::string_view slot);
  Var input(std::string_view slot = "X");
  Var optional(std::string_view slot);
  Vars inputs(std::string_view slot = "X");

  /// Accepts inputs and attributes that cannot change the result.
  void allow(Words names);

  /// These take an attribute that must be constant. Without a fallback, an absent one throws.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  double real(std::string_view name, std::optional<double> fallback = std::nullopt);
  bool flag(std::string_view name, bool fallback = false);
  DType dtype(std::string_view name, DType fallback);

  /// From 1 to INT32_MAX.
  int64_t positive(std::string_view name, std::optional<int64_t> fallback = std::nullopt);

  /// Empty if the attribute is absent.
  std::string_view text(std::string_view name);
  Extents integers(std::string_view name);
  std::vector<double> reals(std::string_view name);

  /// A text that must be one of `choices`, the first of which is the default.
  std::string_view choice(std::string_view name, Words choices);

  /// Whether the layout that the attribute names has the channels last.
  bool is_channels_last(std::string_view name);

  /// Integers that may be known only at run time: those of the first of `slots` that is present, or
  /// else the attribute's.
  Dims list(std::string_view name, Words slots = {});
  Dim size(std::string_view name, Words slots, std::optional<int64_t> fallback = std::nullopt);

  /// The same for one number of any type, which is converted to `dtype`.
  Var scalar(std::string_view name, Words slots, DType dtype, double fallback);

  /// An axis of `x`, counted from the start.
  int64_t axis_of(Var x, int64_t fallback, std::string_view name = "axis", Words slots = {});

  /// Throws for any input that was not looked at, and any such attribute that is switched on.
  void check_all_used() const;

 private:
  /// Null if the attribute is absent.
  const Setting* find(std::string_view name);
  Vars first_present(std::string_view name, Words slots);

  Scope& scope_;
  const Operation& operation_;
  std::vector<std::string_view> used_;
  std::map<std::string_view, Setting> read_from_operands_;
};

/// An operator's outputs by slot. What is given without one goes to the main slot.
class Results {
 public:
  Results() = default;
  Results(Var value);
  Results(Item item);
  Results(const Vars& values);
  Results(std::vector<Item> items);

  Results& with(std::string_view slot, Var value);
  Results& with(std::string_view slot, const Vars& values);

  const std::vector<Item>* find(std::string_view slot, bool is_main) const;

 private:
  std::vector<std::pair<std::string_view, std::vector<Item>>> slots_;
};

/// A scalar of that type. Integers are truncated, and saturate.
Var number_of(Builder& builder, double value, DType dtype);

/// The value of a constant that has one element.
std::optional<double> known_number(Var value);

}  // namespace tenon::core::paddle

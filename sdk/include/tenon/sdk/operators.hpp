// The declarations of operators.def, as C++.
#pragma once

#include <string_view>

#include <tenon/plugin.h>

namespace tenon {

enum class Op : tenon_op {
#define TENON_OPERATOR(code, constant, name, ...) name = (code),
#include <tenon/operators.def>
#undef TENON_OPERATOR
};

/// The fields of one declaration, in the notation that operators.def explains.
struct OperatorDeclaration {
  Op op;
  std::string_view name;
  std::string_view shape_rule;  ///< The core's own business; any release may change it.
  std::string_view types;
  std::string_view inputs;
  std::string_view outputs;
  std::string_view attributes;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the length comes from the included list.
inline constexpr OperatorDeclaration kOperators[] = {
#define TENON_OPERATOR(code, constant, name, rule, types, inputs, outputs, attributes, meaning) \
  {Op::name, #name, #rule, types, inputs, outputs, attributes},
#include <tenon/operators.def>
#undef TENON_OPERATOR
};

/// Null for an operator that is newer than this SDK.
constexpr const OperatorDeclaration* find_declaration(Op op) {
  for (const OperatorDeclaration& declaration : kOperators) {
    if (declaration.op == op) {
      return &declaration;
    }
  }
  return nullptr;
}

constexpr std::string_view name_of(Op op) {
  const OperatorDeclaration* declaration = find_declaration(op);
  return declaration != nullptr ? declaration->name : "unknown";
}

/// Removes from `list`, and returns, all before the first `separator`.
constexpr std::string_view take_until(std::string_view& list, char separator) {
  const std::string_view item = list.substr(0, list.find(separator));
  list.remove_prefix(item.size() < list.size() ? item.size() + 1 : item.size());
  return item;
}

/// What follows "name:" in one of a declaration's lists; empty if it has no such entry.
constexpr std::string_view declared_kind(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    std::string_view entry = take_until(list, ' ');
    if (take_until(entry, ':') == name) {
      return entry;
    }
  }
  return {};
}

/// Whether `choices`, such as "a|b", has `choice`.
constexpr bool has_choice(std::string_view choices, std::string_view choice) {
  while (!choices.empty()) {
    if (take_until(choices, '|') == choice) {
      return true;
    }
  }
  return false;
}

}  // namespace tenon

#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <tenon/sdk/graph.hpp>

namespace tenon::sdk {

/// A plugin's answer for one node. The default declines.
struct Answer {
  bool accepted = false;
  std::string reason;
  float cost_us = 0;

  explicit operator bool() const { return accepted; }
};

inline Answer accept(float cost_us = 0) {
  return {true, {}, cost_us};
}

/// `reason` is shown to users by `tenon explain`.
inline Answer decline(std::string reason) {
  return {false, std::move(reason), 0};
}

/// Declines whatever is newer than ABI 1.0, and will in every later SDK: a plugin that is merely
/// rebuilt must not begin to accept an attribute that it ignores.
inline Answer check_declared(const Node& node, bool takes_quantized_nodes) {
  const OperatorDeclaration* declaration = find_declaration(node.op());
  if (declaration == nullptr) {
    return decline("the operator is newer than this plugin");
  }
  for (const tenon_attribute& attribute : node.attributes()) {
    const std::string_view kind = declared_kind(declaration->attributes, attribute.name);
    const bool is_text = attribute.kind == TENON_ATTRIBUTE_TEXT;
    if (kind.empty() || (is_text && !has_choice(kind, static_cast<const char*>(attribute.data)))) {
      return decline("the attribute \"" + std::string(attribute.name) +
                     "\" or its value is newer than this plugin");
    }
  }
  if (node.is_quantized() && !takes_quantized_nodes) {
    return decline("quantized arithmetic is not implemented");
  }
  Answer answer = accept();
  node.for_each_value([&](const Value& value) {
    if (!is_known(value.dtype())) {
      answer = decline("an element type is newer than this plugin");
    }
  });
  return answer;
}

}  // namespace tenon::sdk

#include "formats/onnx/call.hpp"

#include <algorithm>

#include "graph/errors.hpp"

namespace tenon::core::onnx {

using Type = AttributeProto::Type;

Call::Call(const Scope& scope, const NodeProto& node)
    : scope_(scope),
      node_(node),
      inputs_used_(node.inputs.size()),
      attributes_used_(node.attributes.size()) {}

int64_t Call::opset() const {
  const Opsets& opsets = scope_.frame().opsets;
  const auto found = opsets.find(node_.domain);
  return found != opsets.end() ? found->second : 1;
}

const Item& Call::item(size_t index) {
  if (index >= input_count()) {
    return scope_.find("");
  }
  inputs_used_[index] = true;
  return scope_.find(node_.inputs[index]);
}

Var Call::input(size_t index) {
  if (!has(index)) {
    throw invalid("input {} is missing", index);
  }
  return item(index).as_tensor();
}

Vars Call::inputs(size_t first) {
  Vars values;
  for (size_t i = first; i < input_count(); ++i) {
    values.push_back(input(i));
  }
  return values;
}

bool Call::wants(size_t output) const {
  return output < node_.outputs.size() && !node_.outputs[output].empty();
}

const AttributeProto* Call::find(std::string_view name) {
  const auto found = std::ranges::find(node_.attributes, name, &AttributeProto::name);
  if (found == node_.attributes.end()) {
    return nullptr;
  }
  attributes_used_[static_cast<size_t>(found - node_.attributes.begin())] = true;
  if (found->reference.empty()) {
    return &*found;
  }
  const auto& arguments = scope_.frame().arguments;
  const auto argument = arguments.find(found->reference);
  return argument != arguments.end() ? argument->second : nullptr;
}

const AttributeProto* Call::find(std::string_view name, Type type, bool is_required) {
  const AttributeProto* attribute = find(name);
  if (attribute == nullptr && is_required) {
    throw invalid("the attribute \"{}\" is missing", name);
  }
  if (attribute != nullptr && attribute->type != type) {
    throw invalid("the attribute \"{}\" has the wrong type", name);
  }
  return attribute;
}

void Call::allow(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    find(name);
  }
}

// Some writers leave out a single value that is zero or empty, as proto3 does.

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeProto* attribute = find(name, Type::Int, !fallback);
  if (attribute == nullptr) {
    return *fallback;
  }
  return attribute->ints.empty() ? 0 : attribute->ints.back();
}

float Call::real(std::string_view name, std::optional<float> fallback) {
  const AttributeProto* attribute = find(name, Type::Float, !fallback);
  if (attribute == nullptr) {
    return *fallback;
  }
  return attribute->floats.empty() ? 0 : attribute->floats.back();
}

std::string_view Call::text(std::string_view name, const char* fallback) {
  const AttributeProto* attribute = find(name, Type::String, fallback == nullptr);
  if (attribute == nullptr) {
    return fallback;
  }
  return attribute->strings.empty() ? "" : attribute->strings.back();
}

bool Call::flag(std::string_view name, bool fallback) {
  const int64_t value = integer(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) {
    throw invalid("the attribute \"{}\" is {}, but must be 0 or 1", name, value);
  }
  return value == 1;
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  const int64_t code = fallback ? integer(name, 0) : integer(name);
  return code == 0 && fallback ? *fallback : to_dtype(code);
}

const GraphProto& Call::graph(std::string_view name) {
  const AttributeProto* attribute = find(name, Type::Graph, true);
  const auto own = std::ranges::find(node_.attributes, name, &AttributeProto::name);
  if (!own->reference.empty()) {
    throw unsupported("the graph \"{}\" is an argument of a function", name);
  }
  if (!attribute->graph) {
    throw invalid("the attribute \"{}\" holds no graph", name);
  }
  return *attribute->graph;
}

int64_t Call::positive(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) {
    throw invalid("the attribute \"{}\" is {}, but must be from 1 to {}", name, value, INT32_MAX);
  }
  return value;
}

std::string_view Call::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) {
  const std::string_view value = text(name, "");
  if (value.empty()) {
    return *choices.begin();
  }
  if (std::ranges::find(choices, value) == choices.end()) {
    throw unsupported("the attribute \"{}\" is \"{}\", but must be one of {}", name, value,
                      join(choices, ", "));
  }
  return value;
}

Extents Call::integers(std::string_view name) {
  const AttributeProto* attribute = find(name, Type::Ints, false);
  return attribute != nullptr ? attribute->ints : Extents();
}

std::vector<float> Call::reals(std::string_view name) {
  const AttributeProto* attribute = find(name, Type::Floats, false);
  return attribute != nullptr ? attribute->floats : std::vector<float>();
}

Names Call::texts(std::string_view name) {
  const AttributeProto* attribute = find(name, Type::Strings, false);
  return attribute != nullptr ? attribute->strings : Names();
}

Dims Call::integers(std::string_view name, size_t count, int64_t fallback) {
  Dims values = to_shape(integers(name));
  if (!values.empty() && values.size() != count) {
    throw invalid("the attribute \"{}\" has {} entries, but must have {}", name, values.size(),
                  count);
  }
  values.resize(count, fallback);
  return values;
}

std::optional<Dims> Call::list(std::string_view name, size_t index) {
  if (has(index)) {
    return input(index).integers();
  }
  return find(name) != nullptr ? std::optional(to_shape(integers(name))) : std::nullopt;
}

void Call::check_all_used() const {
  for (size_t i = 0; i < inputs_used_.size(); ++i) {
    if (!inputs_used_[i] && !scope_.find(node_.inputs[i]).is_absent()) {
      throw unsupported("its input {} (\"{}\") is not implemented", i, node_.inputs[i]);
    }
  }
  for (size_t i = 0; i < attributes_used_.size(); ++i) {
    // ONNX leaves names that begin with two underscores to tools, for their own notes.
    const std::string_view name = node_.attributes[i].name;
    if (!attributes_used_[i] && !name.starts_with("__")) {
      throw unsupported("the attribute \"{}\" is not implemented", name);
    }
  }
}

}  // namespace tenon::core::onnx

#include "graph/signature.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

bool belongs_to(DType dtype, std::string_view group) {
  const bool is_number = is_float(dtype) || is_integer(dtype);
  return group == "any" || (group == "number" && is_number) ||
         (group == "float" && is_float(dtype)) || (group == "integer" && is_integer(dtype)) ||
         (group == "bits" && !is_float(dtype)) || has_choice(group, name_of(dtype));
}

std::vector<Signature::Operand> parse_operands(std::string_view list, std::string_view types) {
  std::vector<Signature::Operand> operands;
  while (!list.empty()) {
    std::string_view entry = take_until(list, ' ');
    Signature::Operand& operand = operands.emplace_back();
    operand.name = take_until(entry, ':');
    operand.is_optional = entry.ends_with('?');
    operand.is_variadic = entry.ends_with('+');
    operand.variable = entry.substr(0, entry.find_first_of("?+"));
    const std::string_view group = declared_kind(types, operand.variable);
    for (const DTypeInfo& info : kDTypes) {
      if (belongs_to(info.dtype, group.empty() ? operand.variable : group)) {
        operand.dtypes.push_back(info.dtype);
      }
    }
  }
  return operands;
}

Signature parse(const OperatorDeclaration& declaration) {
  Signature signature{&declaration,
                      parse_operands(declaration.inputs, declaration.types),
                      parse_operands(declaration.outputs, declaration.types),
                      {}};
  for (std::string_view list = declaration.attributes; !list.empty();) {
    std::string_view entry = take_until(list, ' ');
    const std::string_view name = take_until(entry, ':');
    signature.attributes.push_back({name, entry});
  }
  return signature;
}

bool has_kind(const Attribute& attribute, std::string_view kind) {
  const bool is_scalar = attribute.values.size() == 1;
  switch (attribute.kind) {
    case Attribute::Kind::Integers:
      if (is_scalar && (kind == "bool" || kind == "dtype")) {
        const Dim& value = attribute.values.front();
        return kind == "bool"
                   ? value == 0 || value == 1
                   : value.is_constant() && is_known(static_cast<DType>(value.constant()));
      }
      return kind == "ints" || (kind == "int" && is_scalar);
    case Attribute::Kind::Reals:
      return kind == "floats" || (kind == "float" && is_scalar);
    case Attribute::Kind::Text:
      return kind.find('|') != std::string_view::npos && has_choice(kind, attribute.text);
  }
  return false;
}

void check_attributes(const Node& node, const Signature& signature) {
  for (const Signature::Parameter& parameter : signature.attributes) {
    const Attribute& attribute = node.attribute(parameter.name);
    if (!has_kind(attribute, parameter.kind)) {
      throw invalid("the attribute \"{}\" must be {}{}", parameter.name, parameter.kind,
                    attribute.text.empty() ? "" : ", not " + attribute.text);
    }
  }
  if (node.attributes.size() != signature.attributes.size()) {
    throw invalid("{} takes only the attributes \"{}\"", name_of(node.op),
                  signature.declaration->attributes);
  }
}

/// The types that a signature's variables stand for in one node.
class TypeVariables {
 public:
  void bind(const Signature::Operand& operand, DType dtype) {
    if (std::ranges::find(operand.dtypes, dtype) == operand.dtypes.end()) {
      throw invalid("\"{}\" is {}, but must be {}", operand.name, name_of(dtype),
                    join(operand.dtypes, ", ", [](DType type) { return name_of(type); }));
    }
    const std::optional<DType> earlier = find(operand);
    if (!earlier) {
      bound_.emplace_back(operand.variable, dtype);
    } else if (*earlier != dtype) {
      throw invalid("\"{}\" is {}, but another operand is {}", operand.name, name_of(dtype),
                    name_of(*earlier));
    }
  }

  std::optional<DType> find(const Signature::Operand& operand) const {
    for (const auto& [variable, dtype] : bound_) {
      if (variable == operand.variable) {
        return dtype;
      }
    }
    return dtype_named(operand.variable);
  }

 private:
  std::vector<std::pair<std::string_view, DType>> bound_;
};

}  // namespace

const Signature& signature_of(Op op) {
  static const std::unordered_map<Op, Signature> kSignatures = [] {
    std::unordered_map<Op, Signature> signatures;
    for (const OperatorDeclaration& declaration : kOperators) {
      signatures.emplace(declaration.op, parse(declaration));
    }
    return signatures;
  }();
  return kSignatures.at(op);
}

std::vector<DType> check_signature(const Node& node, InputTypes inputs) {
  const Signature& signature = signature_of(node.op);
  check_attributes(node, signature);

  const size_t declared = signature.inputs.size();
  const bool is_variadic = declared != 0 && signature.inputs.back().is_variadic;
  if (is_variadic ? inputs.size() < declared : inputs.size() != declared) {
    throw invalid("{} takes {} inputs, not {}", name_of(node.op), declared, inputs.size());
  }
  TypeVariables variables;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Signature::Operand& operand = signature.inputs[std::min(i, declared - 1)];
    if (inputs[i] != nullptr) {
      variables.bind(operand, inputs[i]->dtype);
    } else if (!operand.is_optional) {
      throw invalid("the input \"{}\" is missing", operand.name);
    }
  }

  std::vector<DType> dtypes;
  for (const Signature::Operand& operand : signature.outputs) {
    if (!variables.find(operand)) {
      variables.bind(operand, static_cast<DType>(node.integer("to").constant()));
    }
    dtypes.push_back(*variables.find(operand));
  }
  return dtypes;
}

}  // namespace tenon::core

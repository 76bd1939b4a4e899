// What an operator's declaration says of a node's operands and attributes.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// A declaration of operators.def, parsed.
struct Signature {
  struct Operand {
    std::string_view name;
    std::string_view variable;  ///< Operands with the same variable have the same type.
    std::vector<DType> dtypes;
    bool is_optional = false;
    bool is_variadic = false;
  };

  struct Parameter {
    std::string_view name;
    std::string_view kind;
  };

  const OperatorDeclaration* declaration;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<Parameter> attributes;
};

const Signature& signature_of(Op op);

/// The types of a node's inputs; null where one is absent.
using InputTypes = std::span<const TensorType* const>;

/// Checks a node against its signature, and returns the element types of its results.
std::vector<DType> check_signature(const Node& node, InputTypes inputs);

}  // namespace tenon::core

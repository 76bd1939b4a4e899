// Builder's If and Loop.
#include <algorithm>
#include <utility>

#include "graph/builder.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

const Value& output_of(const Graph& graph, size_t index) {
  return graph.values[graph.outputs[index]];
}

void check_single(const TensorType& type, DType dtype, std::string_view role) {
  if (type.dtype != dtype || equal(product(type.shape), 1) == 0) {
    throw invalid("the {} is {} of {}, but must be one {}", role, to_string(type.shape),
                  name_of(type.dtype), name_of(dtype));
  }
}

/// Extents are checked when the body runs.
void check_passable(const TensorType& given, const Value& parameter) {
  if (given.dtype != parameter.dtype || given.shape.size() != parameter.shape.size()) {
    throw unsupported("\"{}\" is {} of {} in the body, but is given {} of {}", parameter.name,
                      to_string(parameter.shape), name_of(parameter.dtype), to_string(given.shape),
                      name_of(given.dtype));
  }
}

/// Checks that `body` takes `arguments` after `own` inputs of its own.
void check_arguments(const Graph& outer, std::span<const ValueId> arguments, const Graph& body,
                     size_t own) {
  if (body.inputs.size() != own + arguments.size()) {
    throw invalid("the body takes {} values, but is given {}", body.inputs.size(),
                  own + arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == kNoValue) {
      throw invalid("an input is missing");
    }
    check_passable(outer.values[arguments[i]], body.values[body.inputs[own + i]]);
  }
}

Extents common_extents(const Value& a, const Value& b) {
  if (a.dtype != b.dtype) {
    throw invalid("one branch gives {} and the other {}", name_of(a.dtype), name_of(b.dtype));
  }
  if (a.shape.size() != b.shape.size()) {
    throw NeedsSizes(
        fmt::format("one branch gives {} axes and the other {}", a.shape.size(), b.shape.size()));
  }
  Extents extents = fixed_extents(a.shape);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (b.shape[axis] != extents[axis]) {
      extents[axis] = -1;
    }
  }
  return extents;
}

}  // namespace

std::vector<ValueId> Builder::append_control(Node node, std::span<const DType> dtypes,
                                             std::span<const Extents> extents) {
  std::vector<TensorType> results;
  for (size_t i = 0; i < dtypes.size(); ++i) {
    const auto id = static_cast<ValueId>(graph_.values.size() + i);
    results.push_back({dtypes[i], symbolic_shape(id, extents[i])});
  }
  return append(std::move(node), std::move(results));
}

std::vector<ValueId> Builder::add_if(std::vector<ValueId> inputs, Graph if_true, Graph if_false) {
  check_single(at(inputs.empty() ? kNoValue : inputs[0]), DType::Bool, "condition");
  const Graph& first = if_true.failure.empty() ? if_true : if_false;
  const Graph& second = if_false.failure.empty() ? if_false : if_true;
  if (!first.failure.empty()) {
    throw invalid("{}", if_true.failure);
  }
  check_arguments(graph_, std::span(inputs).subspan(1), first, 0);
  check_arguments(graph_, std::span(inputs).subspan(1), second, 0);
  if (first.outputs.size() != second.outputs.size()) {
    throw invalid("the branches give {} and {} values", first.outputs.size(),
                  second.outputs.size());
  }

  std::vector<DType> dtypes;
  std::vector<Extents> extents;
  for (size_t i = 0; i < first.outputs.size(); ++i) {
    dtypes.push_back(output_of(first, i).dtype);
    extents.push_back(common_extents(output_of(first, i), output_of(second, i)));
  }
  Node node{Op::If, node_name_, std::move(inputs), {}, {}, {}};
  node.bodies = {std::make_shared<const Graph>(std::move(if_true)),
                 std::make_shared<const Graph>(std::move(if_false))};
  return append_control(std::move(node), dtypes, extents);
}

std::vector<ValueId> Builder::add_loop(std::vector<ValueId> inputs, size_t carried, Graph body) {
  if (inputs.size() < 2 + carried || body.outputs.size() < 1 + carried) {
    throw invalid("the loop carries {} values, but has too few inputs or results", carried);
  }
  if (inputs[0] != kNoValue) {
    check_single(at(inputs[0]), DType::Int64, "trip count");
  }
  if (inputs[1] != kNoValue) {
    check_single(at(inputs[1]), DType::Bool, "condition");
  }
  check_arguments(graph_, std::span(inputs).subspan(2), body, 2);
  check_passable({DType::Int64, {}}, body.values[body.inputs[0]]);
  check_passable({DType::Bool, {}}, body.values[body.inputs[1]]);
  check_single(output_of(body, 0), DType::Bool, "body's condition");

  std::vector<DType> dtypes;
  std::vector<Extents> extents;
  for (size_t i = 1; i < body.outputs.size(); ++i) {
    const Value& result = output_of(body, i);
    dtypes.push_back(result.dtype);
    if (i <= carried) {
      check_passable(result, body.values[body.inputs[1 + i]]);
      extents.push_back(common_extents(result, at(inputs[1 + i])));
    } else {
      Extents& stacked = extents.emplace_back(fixed_extents(result.shape));
      stacked.insert(stacked.begin(), -1);
    }
  }
  Node node{Op::Loop, node_name_, std::move(inputs), {}, {}, {}};
  node.attributes = {attribute::integer("carried", static_cast<int64_t>(carried))};
  node.bodies = {std::make_shared<const Graph>(std::move(body))};
  return append_control(std::move(node), dtypes, extents);
}

}  // namespace tenon::core

#include "formats/onnx/subgraph.hpp"

#include <utility>

#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Items lower_with(Scope& scope, const GraphProto& graph, const Items& arguments) {
  // Inputs past the arguments can only be old-style declarations of initializers.
  if (arguments.size() > graph.inputs.size()) {
    throw invalid("its graph takes {} inputs, but is given {}", graph.inputs.size(),
                  arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    scope.define(graph.inputs[i].name, arguments[i]);
  }
  return scope.lower(graph);
}

}  // namespace

Items lower_in_body(Call& call, Body& body, const GraphProto& graph, const Items& arguments) {
  Scope scope(call.scope().frame(), body.builder());
  for (const std::string_view name : call.node().captures) {
    Item item = call.scope().find(name);
    item.tensor = body.pass(item.tensor);
    item.stacked = body.pass(item.stacked);
    for (size_t i = 0; item.sequence && i < item.sequence->size(); ++i) {
      (*item.sequence)[i] = body.pass((*item.sequence)[i]);
    }
    scope.define(name, std::move(item));
  }
  return lower_with(scope, graph, arguments);
}

Items lower_in_place(Call& call, const GraphProto& graph, const Items& arguments) {
  Scope scope(call.scope().frame(), call.builder());
  for (const std::string_view name : call.node().captures) {
    scope.define(name, call.scope().find(name));
  }
  return lower_with(scope, graph, arguments);
}

}  // namespace tenon::core::onnx

#include "formats/onnx/importer.hpp"

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>

#include "formats/onnx/preparation.hpp"
#include "formats/onnx/scope.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Port make_port(const ValueInfoProto& info, bool is_input) {
  Port port{std::string(info.name), std::nullopt, info.extents};
  try {
    if (!info.other_kind.empty()) {
      throw unsupported("it is {}, and only tensors can be passed in and out", info.other_kind);
    }
    if (is_input || info.data_type != 0) {
      port.dtype = to_dtype(info.data_type);
    }
    if (info.extents) {
      Extents least = *info.extents;
      std::ranges::replace(least, -1, 1);
      element_count(least);
    }
  } catch (const Error& error) {
    throw in_context(fmt::format("{} \"{}\"", is_input ? "input" : "output", info.name), error);
  }
  return port;
}

/// Old exporters list every weight as an input too.
void remove_initialized_inputs(GraphProto& graph) {
  std::unordered_set<std::string_view> names;
  for (const TensorProto& initializer : graph.initializers) {
    names.insert(initializer.name);
  }
  std::erase_if(graph.inputs,
                [&](const ValueInfoProto& input) { return names.contains(input.name); });
  for (const ValueInfoProto& input : graph.inputs) {
    if (input.name.empty() || !names.insert(input.name).second) {
      throw invalid("the input name \"{}\" is empty or is used twice", input.name);
    }
  }
}

Graph import_graph(const ModelProto& model, int64_t node_count, Evaluator& evaluator,
                   std::span<const Extents> extents) {
  const GraphProto& graph = model.graph;
  if (extents.size() != graph.inputs.size()) {
    throw invalid("the model has {} inputs, not {}", graph.inputs.size(), extents.size());
  }
  Builder builder(&evaluator);
  int64_t added_nodes = -node_count;
  const Frame frame{model, model.opsets, added_nodes};
  Scope scope(frame, builder);
  for (size_t i = 0; i < extents.size(); ++i) {
    const ValueInfoProto& input = graph.inputs[i];
    const ValueId id =
        builder.input(std::string(input.name), to_dtype(input.data_type), extents[i]);
    scope.define(input.name, Var(builder, id));
  }
  const Items outputs = scope.lower(graph);
  for (size_t i = 0; i < outputs.size(); ++i) {
    try {
      builder.output(outputs[i].as_tensor().id());
    } catch (const Error& error) {
      throw in_context(fmt::format("output \"{}\"", graph.outputs[i].name), error);
    }
  }
  return std::move(builder).finish();
}

}  // namespace

Source make_source(ModelProto model) {
  if (model.opsets.empty()) {
    throw invalid("it names no opset, so it is probably truncated; download or export it again");
  }
  if (model.graph.outputs.empty()) {
    throw invalid("its graph has no outputs");
  }
  remove_initialized_inputs(model.graph);
  const int64_t node_count = prepare(model);

  Source source;
  for (const ValueInfoProto& input : model.graph.inputs) {
    source.inputs.push_back(make_port(input, true));
  }
  for (const ValueInfoProto& output : model.graph.outputs) {
    source.outputs.push_back(make_port(output, false));
  }
  source.import = [shared = std::make_shared<const ModelProto>(std::move(model)), node_count](
                      Evaluator& evaluator, std::span<const Extents> extents) {
    return import_graph(*shared, node_count, evaluator, extents);
  };
  return source;
}

}  // namespace tenon::core::onnx

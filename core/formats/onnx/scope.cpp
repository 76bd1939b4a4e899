#include "formats/onnx/scope.hpp"

#include "formats/onnx/call.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results call_function(Call& call, const FunctionProto& function) {
  const Frame& outer = call.scope().frame();
  Frame frame{outer.model, function.opsets, outer.added_nodes, call.builder().node_name() + '/'};
  for (const std::string_view name : function.attribute_names) {
    frame.arguments[name] = call.find(name);
  }
  for (const AttributeProto& fallback : function.defaults) {
    const AttributeProto* given = call.find(fallback.name);
    frame.arguments[fallback.name] = given != nullptr ? given : &fallback;
  }
  Scope scope(frame, call.builder());
  for (size_t i = 0; i < function.body.inputs.size(); ++i) {
    scope.define(function.body.inputs[i].name, call.item(i));
  }
  return scope.lower(function.body);
}

}  // namespace

Item Item::of_constant(Builder& builder, const TensorProto& proto) {
  Item item(proto.tensor ? Var(builder, builder.constant(*proto.tensor)) : Var());
  item.stored = &proto;
  return item;
}

Var Item::as_tensor() const {
  if (stored != nullptr) {
    stored->get();
  }
  if (!tensor) {
    throw invalid("expected a tensor, but found {}",
                  sequence || stacked ? "a sequence" : "nothing");
  }
  return tensor;
}

const Vars& Item::as_sequence() const {
  if (tail_of != nullptr || stacked) {
    throw NeedsSizes("the length of the sequence is not known before the run");
  }
  if (!sequence) {
    throw invalid("expected a sequence, but found {}", is_absent() ? "nothing" : "a tensor");
  }
  return *sequence;
}

void Frame::count_nodes(int64_t count) const {
  // A few bytes can ask for this many, so the refusal must come within a second or so.
  constexpr int64_t kMaxAddedNodes = 500'000;
  added_nodes += count;
  if (added_nodes > kMaxAddedNodes) {
    throw unsupported("writing out its loops and sequences adds over {} nodes", kMaxAddedNodes);
  }
}

void Scope::define(std::string_view name, Item item) {
  if (item.sequence) {
    // Each name has a copy of its own. That is quick, but a loop makes many.
    constexpr int64_t kElementsPerNode = 1024;
    frame_.count_nodes(std::ssize(*item.sequence) / kElementsPerNode);
  }
  items_[name] = std::move(item);
}

const Item& Scope::find(std::string_view name) const {
  const Item* found = items_.find(name);
  if (found == nullptr) {
    throw invalid("the value \"{}\" is not defined", name);
  }
  return *found;
}

void Scope::lower(const NodeProto& node) {
  builder_.set_node_name(frame_.name_prefix + node.name);
  Call call(*this, node);
  const auto function = frame_.model.functions.find(node.function_key());
  Results results = function != frame_.model.functions.end() ? call_function(call, function->second)
                                                             : find_lowering(node.op)(call);
  call.check_all_used();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) {
      continue;
    }
    if (i >= results.items.size()) {
      throw unsupported("its output {} (\"{}\") is not implemented", i, node.outputs[i]);
    }
    define(node.outputs[i], std::move(results.items[i]));
  }
}

Items Scope::lower(const GraphProto& graph) {
  frame_.count_nodes(1 + std::ssize(graph.nodes) + std::ssize(graph.initializers));
  for (const TensorProto& initializer : graph.initializers) {
    if (!initializer.name.empty()) {
      define(initializer.name, Item::of_constant(builder_, initializer));
    }
  }
  const std::string outer_name = builder_.node_name();
  for (const NodeProto& node : graph.nodes) {
    try {
      lower(node);
    } catch (const NeedsSizes& error) {
      throw NeedsSizes(in_context(node.label(), error).what());
    } catch (const Error& error) {
      throw in_context(node.label(), error);
    }
  }
  builder_.set_node_name(outer_name);
  Items outputs;
  for (const ValueInfoProto& output : graph.outputs) {
    outputs.push_back(find(output.name));
  }
  return outputs;
}

}  // namespace tenon::core::onnx

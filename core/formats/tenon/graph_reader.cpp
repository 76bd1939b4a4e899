#include "formats/tenon/graph_reader.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/builder.hpp"

namespace tenon::core::saved {
namespace {

using schema::Function;

Error too_new(const std::string& thing) {
  return unsupported("it uses {}, which this release does not know; update Tenon", thing);
}

/// Any index in a file may be wrong.
template <typename Items>
auto item(const Items& items, int64_t index, const char* noun) {
  if (index < 0 || std::cmp_greater_equal(index, items.size())) {
    throw damaged(fmt::format("there is no {} {}", noun, index));
  }
  return items[static_cast<size_t>(index)];
}

Dim combine(Function function, const Dims& operands) {
  const auto at = [&](int64_t index) { return item(operands, index, "operand"); };
  const auto fold = [&](Dim (*pairwise)(const Dim&, const Dim&)) {
    const Dim first = at(0);
    return std::accumulate(operands.begin() + 1, operands.end(), first, pairwise);
  };
  switch (function) {
    case Function::Sum:
      return fold(operator+);
    case Function::Product:
      return product(operands);
    case Function::Min:
      return fold(min);
    case Function::Max:
      return fold(max);
    case Function::Broadcast:
      return fold(broadcast);
    case Function::FloorDiv:
      return floor_div(at(0), at(1));
    case Function::Less:
      return less(at(0), at(1));
    case Function::Equal:
      return equal(at(0), at(1));
    case Function::Select:
      return select(at(0), at(1), at(2));
    case Function::Scaled:
      return scaled(at(0), at(1));
    default:
      throw too_new(fmt::format("function {} of sizes", static_cast<int>(function)));
  }
}

void check_declared(const schema::Node& stored) {
  const OperatorDeclaration* declaration = find_declaration(Op{stored.op()});
  if (declaration == nullptr) {
    throw too_new("the operator " + stored.op_name()->str());
  }
  for (const schema::Attribute* attribute : *stored.attributes()) {
    const std::string name = attribute->name()->str();
    const std::string_view kind = declared_kind(declaration->attributes, name);
    if (kind.empty() && (declaration->op != Op::Loop || name != "carried")) {
      throw too_new(fmt::format("the attribute \"{}\"", name));
    }
    if (attribute->text() != nullptr && !has_choice(kind, attribute->text()->str())) {
      throw too_new(fmt::format("{}=\"{}\"", name, attribute->text()->str()));
    }
  }
}

class GraphReader {
 public:
  GraphReader(const schema::Graph& stored, std::span<const Tensor> weights)
      : stored_(stored), weights_(weights) {}

  Graph read() && {
    for (const schema::Port* input : *stored_.inputs()) {
      values_.push_back(builder_.input(input->name()->str(), read_dtype(input->dtype()),
                                       to_vector(input->extents())));
    }
    for (const schema::Constant* constant : *stored_.constants()) {
      const Tensor weight = item(weights_, constant->weight(), "weight");
      values_.push_back(builder_.constant(weight.reshaped(to_vector(constant->extents()))));
    }
    for (const schema::Node* node : *stored_.nodes()) {
      try {
        read_node(*node);
      } catch (const Error& error) {
        throw in_context(fmt::format("{} \"{}\"", node->op_name()->str(), node->name()->str()),
                         error);
      }
    }
    for (const uint32_t output : *stored_.outputs()) {
      builder_.output(value(output));
    }
    Graph graph = std::move(builder_).finish();
    graph.failure = flatbuffers::GetString(stored_.failure());
    graph.replaced = read_replacements();
    if (!graph.failure.empty() && !graph.outputs.empty()) {
      throw damaged("a graph that always fails has outputs");
    }
    return graph;
  }

 private:
  ValueId value(uint32_t number) const { return item(values_, number, "value"); }

  void read_node(const schema::Node& stored) {
    check_declared(stored);
    Node node{Op{stored.op()}};
    for (const uint32_t input : *stored.inputs()) {
      node.inputs.push_back(input == kNoValue ? kNoValue : value(input));
    }
    for (const schema::Attribute* attribute : *stored.attributes()) {
      node.attributes.push_back(read_attribute(*attribute));
    }
    builder_.set_node_name(stored.name()->str());
    const std::vector<ValueId> results =
        node.is_control() ? add_control(node, stored)
                          : builder_.add_all(node.op, node.inputs, std::move(node.attributes));
    for (uint32_t i = 0; i < stored.result_count(); ++i) {
      values_.push_back(item(results, i, "result"));
    }
  }

  std::vector<ValueId> add_control(const Node& node, const schema::Node& stored) {
    if (stored.bodies() == nullptr || stored.bodies()->size() != (node.op == Op::If ? 2 : 1)) {
      throw damaged("it has the wrong number of bodies");
    }
    const auto body = [&](uint32_t index) {
      return GraphReader(*stored.bodies()->Get(index), weights_).read();
    };
    if (node.op == Op::If) {
      return builder_.add_if(node.inputs, body(0), body(1));
    }
    const int64_t carried = item(node.integers("carried"), 0, "count").constant();
    if (carried < 0) {
      throw damaged("it carries a negative number of values");
    }
    return builder_.add_loop(node.inputs, static_cast<size_t>(carried), body(0));
  }

  Attribute read_attribute(const schema::Attribute& stored) {
    Attribute attribute{stored.name()->str(), Attribute::Kind{stored.kind()}};
    if (attribute.kind == Attribute::Kind::Text) {
      attribute.text = flatbuffers::GetString(stored.text());
      return attribute;
    }
    for (const uint32_t index : to_vector(stored.values())) {
      // Expressions are built no sooner than needed, when the values that they read are there.
      while (dims_.size() <= index && dims_.size() < stored_.expressions()->size()) {
        dims_.push_back(read_expression(*stored_.expressions()->Get(dims_.size())));
      }
      attribute.values.push_back(item(dims_, index, "expression"));
    }
    return attribute;
  }

  Dim read_expression(const schema::Expression& stored) {
    if (stored.function() == Function::Number) {
      return stored.number();
    }
    if (stored.function() == Function::Extent) {
      return item(builder_.shape(value(stored.value())), stored.number(), "axis");
    }
    if (stored.function() == Function::Element) {
      const ValueId source = value(stored.value());
      const bool is_real = builder_.dtype(source) == DType::Float32;
      return item(is_real ? builder_.float_bits(source) : builder_.integers(source),
                  stored.number(), "element");
    }
    Dims operands;
    for (const uint32_t index : to_vector(stored.operands())) {
      operands.push_back(item(dims_, index, "expression"));
    }
    return combine(stored.function(), operands);
  }

  decltype(Graph::replaced) read_replacements() const {
    auto replaced = std::make_shared<std::map<std::string, std::vector<std::string>>>();
    if (stored_.replacements() != nullptr) {
      for (const schema::Replacement* replacement : *stored_.replacements()) {
        std::vector<std::string>& names = (*replaced)[replacement->name()->str()];
        for (const flatbuffers::String* name : *replacement->replaced()) {
          names.push_back(name->str());
        }
      }
    }
    return replaced;
  }

  const schema::Graph& stored_;
  std::span<const Tensor> weights_;
  Builder builder_{nullptr};
  std::vector<ValueId> values_;  ///< By their number in the file.
  Dims dims_;
};

}  // namespace

DType read_dtype(uint32_t code) {
  if (!is_known(DType{code})) {
    throw too_new(fmt::format("element type {}", code));
  }
  return DType{code};
}

Port read_port(const schema::Port& stored) {
  Port port{stored.name()->str()};
  if (stored.dtype() != 0) {
    port.dtype = read_dtype(stored.dtype());
  }
  if (stored.extents() != nullptr) {
    Extents least = port.extents.emplace(to_vector(stored.extents()));
    std::ranges::replace(least, -1, 1);
    element_count(least);
  }
  return port;
}

std::vector<Graph> read_graphs(const schema::Model& model, std::span<const Tensor> weights) {
  std::vector<Graph> graphs;
  for (const schema::Graph* stored : *model.graphs()) {
    const Graph& graph = graphs.emplace_back(GraphReader(*stored, weights).read());
    const auto has_type = [&](ValueId input, const schema::Port* port) {
      return graph.values[input].dtype == DType{port->dtype()};
    };
    if (graph.inputs.size() != model.inputs()->size() ||
        graph.outputs.size() != model.outputs()->size() ||
        !std::equal(graph.inputs.begin(), graph.inputs.end(), model.inputs()->begin(), has_type)) {
      throw damaged("a graph does not have the model's inputs and outputs");
    }
  }
  if (graphs.empty()) {
    throw damaged("it has no graph");
  }
  return graphs;
}

}  // namespace tenon::core::saved

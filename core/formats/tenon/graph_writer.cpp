#include "formats/tenon/graph_writer.hpp"

#include <unordered_map>

#include "cache/checksum.hpp"
#include "cache/weight_ledger.hpp"
#include "graph/dim_terms.hpp"

namespace tenon::core::saved {
namespace {

using schema::Function;

/// Far enough below the 2 GB at which FlatBuffers aborts that no one node reaches it.
constexpr size_t kMaxGraphBytes = size_t{1} << 30;

Function function_of(Atom::Kind kind) {
  switch (kind) {
    case Atom::Kind::FloorDiv:
      return Function::FloorDiv;
    case Atom::Kind::Min:
      return Function::Min;
    case Atom::Kind::Max:
      return Function::Max;
    case Atom::Kind::Less:
      return Function::Less;
    case Atom::Kind::Equal:
      return Function::Equal;
    case Atom::Kind::Select:
      return Function::Select;
    case Atom::Kind::Broadcast:
      return Function::Broadcast;
    case Atom::Kind::Scaled:
      return Function::Scaled;
    case Atom::Kind::Symbol:
      break;
  }
  throw Error(TENON_FAILED, "a symbol is no function of sizes");
}

class GraphWriter {
 public:
  GraphWriter(FlatBuilder& flat, const Graph& graph, WeightTable& weights)
      : flat_(flat), graph_(graph), weights_(weights), numbers_(graph.values.size(), kNoValue) {}

  flatbuffers::Offset<schema::Graph> write() && {
    Offsets<schema::Port> inputs;
    for (const ValueId id : graph_.inputs) {
      const Value& value = graph_.values[id];
      inputs.push_back(write_port(flat_, {value.name, value.dtype, fixed_extents(value.shape)}));
      numbers_[id] = value_count_++;
    }
    Offsets<schema::Constant> constants;
    for (ValueId id = 0; id < graph_.values.size(); ++id) {
      if (const std::optional<Tensor>& tensor = graph_.values[id].constant) {
        constants.push_back(
            schema::CreateConstantDirect(flat_, weights_.add(*tensor), &tensor->extents()));
        numbers_[id] = value_count_++;
      }
    }
    Offsets<schema::Node> nodes;
    for (const Node& node : graph_.nodes) {
      nodes.push_back(write_node(node));
    }
    const std::vector<uint32_t> outputs = renumber(graph_.outputs);
    const Offsets<schema::Replacement> replacements = write_replacements();
    return schema::CreateGraphDirect(flat_, &inputs, &constants, &expressions_, &nodes, &outputs,
                                     graph_.failure.empty() ? nullptr : graph_.failure.c_str(),
                                     &replacements);
  }

 private:
  struct DimHash {
    size_t operator()(const Dim& dim) const { return dim.hash(); }
  };

  std::vector<uint32_t> renumber(std::vector<ValueId> values) const {
    for (ValueId& value : values) {
      value = value == kNoValue ? kNoValue : numbers_[value];
    }
    return values;
  }

  flatbuffers::Offset<schema::Node> write_node(const Node& node) {
    if (flat_.GetSize() > kMaxGraphBytes) {
      throw unsupported("the graph takes more than 1 GiB without its weights");
    }
    Offsets<schema::Attribute> attributes;
    for (const Attribute& attribute : node.attributes) {
      attributes.push_back(write_attribute(attribute));
    }
    Offsets<schema::Graph> bodies;
    for (const std::shared_ptr<const Graph>& body : node.bodies) {
      bodies.push_back(write_graph(flat_, *body, weights_));
    }
    for (const ValueId output : node.outputs) {
      numbers_[output] = value_count_++;
    }
    // One a statement, since the order of arguments would make the bytes depend on the compiler.
    const auto op_name = flat_.CreateSharedString(std::string(name_of(node.op)));
    const auto name = flat_.CreateSharedString(node.name);
    const auto inputs = flat_.CreateVector(renumber(node.inputs));
    const auto attribute_list = flat_.CreateVector(attributes);
    return schema::CreateNode(flat_, static_cast<uint32_t>(node.op), op_name, name, inputs,
                              static_cast<uint32_t>(node.outputs.size()), attribute_list,
                              bodies.empty() ? 0 : flat_.CreateVector(bodies));
  }

  flatbuffers::Offset<schema::Attribute> write_attribute(const Attribute& attribute) {
    const auto name = flat_.CreateSharedString(attribute.name);
    const auto kind = static_cast<uint32_t>(attribute.kind);
    if (attribute.kind == Attribute::Kind::Text) {
      return schema::CreateAttribute(flat_, name, kind, 0,
                                     flat_.CreateSharedString(attribute.text));
    }
    return schema::CreateAttribute(flat_, name, kind,
                                   flat_.CreateVector(express(attribute.values)));
  }

  Offsets<schema::Replacement> write_replacements() {
    Offsets<schema::Replacement> replacements;
    if (graph_.replaced) {
      for (const auto& [name, replaced] : *graph_.replaced) {
        const auto names = flat_.CreateVectorOfStrings(replaced);
        replacements.push_back(
            schema::CreateReplacement(flat_, flat_.CreateSharedString(name), names));
      }
    }
    return replacements;
  }

  std::vector<uint32_t> express(const Dims& dims) {
    std::vector<uint32_t> indices;
    indices.reserve(dims.size());
    for (const Dim& dim : dims) {
      indices.push_back(express(dim));
    }
    return indices;
  }

  /// Each distinct Dim is written once, however many others share it.
  uint32_t express(const Dim& dim) {
    if (const auto found = expressed_.find(dim); found != expressed_.end()) {
      return found->second;
    }
    expressions_.push_back(write_expression(dim));
    return expressed_[dim] = static_cast<uint32_t>(expressions_.size() - 1);
  }

  flatbuffers::Offset<schema::Expression> write_expression(const Dim& dim) {
    if (dim.is_constant()) {
      return schema::CreateExpression(flat_, Function::Number, dim.constant());
    }
    const std::vector<Term> terms = terms_of(dim);
    Dims operands;
    if (terms.size() > 1) {
      for (const Term& term : terms) {
        operands.push_back(sum_of({term}));
      }
      return write_function(Function::Sum, operands);
    }
    const auto& [coefficient, factors] = terms.front();
    if (coefficient == 1 && factors.size() == 1) {
      return write_atom(*factors.front());
    }
    if (coefficient != 1) {
      operands.emplace_back(coefficient);
    }
    for (const std::shared_ptr<const Atom>& factor : factors) {
      operands.push_back(sum_of({{1, {factor}}}));
    }
    return write_function(Function::Product, operands);
  }

  flatbuffers::Offset<schema::Expression> write_atom(const Atom& atom) {
    if (atom.kind != Atom::Kind::Symbol) {
      return write_function(function_of(atom.kind), atom.operands);
    }
    const Symbol& symbol = graph_.symbols[atom.summary.symbols.front()];
    const bool is_extent = symbol.kind == Symbol::Kind::Extent;
    return schema::CreateExpression(flat_, is_extent ? Function::Extent : Function::Element,
                                    symbol.index, numbers_.at(symbol.value));
  }

  flatbuffers::Offset<schema::Expression> write_function(Function function, const Dims& operands) {
    const std::vector<uint32_t> indices = express(operands);
    return schema::CreateExpressionDirect(flat_, function, 0, 0, &indices);
  }

  FlatBuilder& flat_;
  const Graph& graph_;
  WeightTable& weights_;
  std::vector<uint32_t> numbers_;  ///< Of each value, in the file.
  uint32_t value_count_ = 0;
  Offsets<schema::Expression> expressions_;
  std::unordered_map<Dim, uint32_t, DimHash> expressed_;
};

}  // namespace

uint32_t WeightTable::add(const Tensor& tensor) {
  if (const auto found = by_id_.find(tensor.id()); found != by_id_.end()) {
    return found->second;
  }
  const uint64_t sum = checksum(bytes_of(tensor));
  for (auto [same, end] = by_checksum_.equal_range(sum); same != end; ++same) {
    const Tensor& other = weights_[same->second].tensor;
    if (other.dtype() == tensor.dtype() && bytes_of(other) == bytes_of(tensor)) {
      return by_id_[tensor.id()] = same->second;
    }
  }
  const auto index = static_cast<uint32_t>(weights_.size());
  weights_.push_back({tensor, sum});
  by_checksum_.emplace(sum, index);
  return by_id_[tensor.id()] = index;
}

flatbuffers::Offset<schema::Port> write_port(FlatBuilder& flat, const Port& port) {
  const auto name = flat.CreateSharedString(port.name);
  return schema::CreatePort(flat, name, static_cast<uint32_t>(port.dtype.value_or(DType{})),
                            port.extents ? flat.CreateVector(*port.extents) : 0);
}

flatbuffers::Offset<schema::Graph> write_graph(FlatBuilder& flat, const Graph& graph,
                                               WeightTable& weights) {
  return GraphWriter(flat, graph, weights).write();
}

}  // namespace tenon::core::saved

// The field numbers are those of onnx.proto.
#include "formats/onnx/reader.hpp"

#include <algorithm>
#include <utility>

#include "formats/onnx/tensor_reader.hpp"
#include "formats/wire.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

constexpr int kMaxGraphNesting = 32;

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::string qualified(std::string_view domain, std::string_view name) {
  return domain.empty() ? std::string(name) : fmt::format("{}.{}", domain, name);
}

void read_opset(std::string_view message, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 1) {
      domain = canonical_domain(fields.bytes());
    } else if (fields.number() == 2) {
      version = fields.integer();
    }
  }
  opsets[domain] = version;
}

Extents read_shape(std::string_view message) {
  Extents extents;
  for (Fields axes(message); axes.next();) {
    if (axes.number() != 1) {
      continue;
    }
    int64_t& extent = extents.emplace_back(-1);
    for (Fields fields(axes.bytes()); fields.next();) {
      if (fields.number() == 1) {
        extent = std::max<int64_t>(fields.integer(), -1);
      }
    }
  }
  return extents;
}

void read_tensor_type(std::string_view message, ValueInfoProto& info) {
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 1) {
      info.data_type = fields.integer();
    } else if (fields.number() == 2) {
      info.extents = read_shape(fields.bytes());
    }
  }
}

void read_type(std::string_view message, ValueInfoProto& info) {
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1:
        read_tensor_type(fields.bytes(), info);
        break;
      case 4:
        info.other_kind = "a sequence";
        break;
      case 5:
        info.other_kind = "a map";
        break;
      case 8:
        info.other_kind = "a sparse tensor";
        break;
      case 9:
        info.other_kind = "an optional";
        break;
      default:
        break;
    }
  }
}

ValueInfoProto read_value_info(std::string_view message) {
  ValueInfoProto info;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 1) {
      info.name = fields.bytes();
    } else if (fields.number() == 2) {
      read_type(fields.bytes(), info);
    }
  }
  return info;
}

class ModelReader {
 public:
  explicit ModelReader(TensorReader tensors) : tensors_(std::move(tensors)) {}

  /// False if there is no graph.
  bool read_model(std::string_view message, ModelProto& model);

 private:
  AttributeProto read_attribute(std::string_view message);
  NodeProto read_node(std::string_view message);
  GraphProto read_graph(std::string_view message);
  void read_function(std::string_view message, ModelProto& model);

  TensorReader tensors_;
  int nesting_ = 0;
};

AttributeProto ModelReader::read_attribute(std::string_view message) {
  using Type = AttributeProto::Type;
  AttributeProto attribute;
  // The oldest files do not state the type, so the field that is present decides.
  Type implied = Type::Undefined;
  for (Fields fields(message); fields.next();) {
    const uint32_t number = fields.number();
    if (number >= 2 && number <= 9) {
      implied = static_cast<Type>(number - 1);
    }
    switch (number) {
      case 1:
        attribute.name = fields.bytes();
        break;
      case 2:
      case 7:
        fields.append_to(attribute.floats);
        break;
      case 3:
      case 8:
        fields.append_to(attribute.ints);
        break;
      case 4:
      case 9:
        attribute.strings.push_back(fields.bytes());
        break;
      case 5:
        attribute.tensor = std::make_shared<TensorProto>(tensors_.read(fields.bytes()));
        break;
      case 6:
        attribute.graph = std::make_shared<GraphProto>(read_graph(fields.bytes()));
        break;
      case 20:
        attribute.type = static_cast<Type>(fields.integer());
        break;
      case 21:
        attribute.reference = fields.bytes();
        break;
      case 22:
        attribute.tensor = std::make_shared<TensorProto>(tensors_.read_sparse(fields.bytes()));
        break;
      default:
        break;
    }
  }
  if (attribute.type == Type::Undefined) {
    attribute.type = implied;
  }
  return attribute;
}

NodeProto ModelReader::read_node(std::string_view message) {
  NodeProto node;
  std::string_view op_type;
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1:
        node.inputs.push_back(fields.bytes());
        break;
      case 2:
        node.outputs.push_back(fields.bytes());
        break;
      case 3:
        node.name = fields.bytes();
        break;
      case 4:
        op_type = fields.bytes();
        break;
      case 5:
        node.attributes.push_back(read_attribute(fields.bytes()));
        break;
      case 7:
        node.domain = canonical_domain(fields.bytes());
        break;
      case 8:
        node.overload = fields.bytes();
        break;
      default:
        break;
    }
  }
  node.op = qualified(node.domain, op_type);
  return node;
}

GraphProto ModelReader::read_graph(std::string_view message) {
  if (++nesting_ > kMaxGraphNesting) {
    throw unsupported("its graphs are nested more than {} deep", kMaxGraphNesting);
  }
  GraphProto graph;
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1:
        graph.nodes.push_back(read_node(fields.bytes()));
        break;
      case 5:
        graph.initializers.push_back(tensors_.read(fields.bytes()));
        break;
      case 11:
        graph.inputs.push_back(read_value_info(fields.bytes()));
        break;
      case 12:
        graph.outputs.push_back(read_value_info(fields.bytes()));
        break;
      case 15:
        graph.initializers.push_back(tensors_.read_sparse(fields.bytes()));
        break;
      default:
        break;
    }
  }
  --nesting_;
  return graph;
}

void ModelReader::read_function(std::string_view message, ModelProto& model) {
  FunctionProto function;
  NodeProto call;
  std::string_view name;
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1:
        name = fields.bytes();
        break;
      case 4:
        function.body.inputs.push_back({.name = fields.bytes()});
        break;
      case 5:
        function.body.outputs.push_back({.name = fields.bytes()});
        break;
      case 6:
        function.attribute_names.push_back(fields.bytes());
        break;
      case 7:
        function.body.nodes.push_back(read_node(fields.bytes()));
        break;
      case 9:
        read_opset(fields.bytes(), function.opsets);
        break;
      case 10:
        call.domain = canonical_domain(fields.bytes());
        break;
      case 11:
        function.defaults.push_back(read_attribute(fields.bytes()));
        break;
      case 13:
        call.overload = fields.bytes();
        break;
      default:
        break;
    }
  }
  call.op = qualified(call.domain, name);
  model.functions[call.function_key()] = std::move(function);
}

bool ModelReader::read_model(std::string_view message, ModelProto& model) {
  bool has_graph = false;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 7) {
      model.graph = read_graph(fields.bytes());
      has_graph = true;
    } else if (fields.number() == 8) {
      read_opset(fields.bytes(), model.opsets);
    } else if (fields.number() == 25) {
      read_function(fields.bytes(), model);
    }
  }
  return has_graph;
}

/// Every exporter writes the IR version first, and it is a small number.
bool begins_like_a_model(std::string_view bytes) {
  return bytes.starts_with('\x08') && (bytes.size() == 1 || static_cast<uint8_t>(bytes[1]) < 64);
}

}  // namespace

ModelProto read_model(SharedBytes bytes, std::vector<std::string> folders) {
  ModelProto model{.bytes = std::move(bytes)};
  std::string_view fault = "is truncated, or holds no graph";
  try {
    ModelReader reader({model.bytes, std::move(folders)});
    if (reader.read_model(model.bytes.view, model)) {
      return model;
    }
  } catch (const protozero::end_of_buffer_exception&) {
    fault = "is truncated or damaged";
  } catch (const protozero::exception&) {
    fault = "is damaged";
  }
  if (!begins_like_a_model(model.bytes.view)) {
    throw invalid("it is not an ONNX model");
  }
  throw invalid("it begins like an ONNX model but {} ({} bytes); download or export it again",
                fault, model.bytes.view.size());
}

TensorProto read_tensor_file(const SharedBytes& bytes, std::vector<std::string> folders) {
  try {
    TensorProto proto = TensorReader(bytes, std::move(folders)).read(bytes.view);
    if (proto.data_type != 0) {
      return proto;
    }
  } catch (const protozero::exception&) {
    throw invalid("it is not an ONNX TensorProto, or is damaged");
  }
  throw invalid("it is not an ONNX TensorProto");
}

}  // namespace tenon::core::onnx

// The parts of onnx.proto that running a model needs. Strings point into the model's bytes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/mapped_file.hpp"
#include "graph/tensor.hpp"

namespace tenon::core::onnx {

using Names = std::vector<std::string_view>;

/// The element type that a TensorProto.DataType stands for. Throws, by name, if Tenon lacks it.
DType to_dtype(int64_t data_type);

/// Integers of under 8 bits, which are held one to a byte.
struct NarrowType {
  DType holder;
  int bits;
};

std::optional<NarrowType> narrow_type(int64_t data_type);

struct TensorProto {
  std::string_view name;
  int64_t data_type = 0;
  std::optional<Tensor> tensor;  ///< Absent if Tenon lacks the type, which matters only on use.

  const Tensor& get() const;
};

struct GraphProto;

struct AttributeProto {
  /// The values of AttributeProto.AttributeType.
  enum class Type : int64_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
  };

  std::string_view name;
  std::string_view reference;  ///< In a function: the caller's attribute that this one stands for.
  Type type = Type::Undefined;

  /// A single value is a list of one.
  std::vector<float> floats;
  std::vector<int64_t> ints;
  Names strings;
  std::shared_ptr<TensorProto> tensor;
  std::shared_ptr<GraphProto> graph;
};

struct NodeProto {
  std::string name;
  std::string op;  ///< With its domain, as in "com.microsoft.Gelu", unless that is ONNX's own.
  std::string_view domain;
  std::string_view overload;
  Names inputs;  ///< An empty name is an absent operand.
  Names outputs;
  std::vector<AttributeProto> attributes;

  /// The outer values that its graphs use. `prepare` fills it in.
  Names captures;

  std::string label() const { return op + " \"" + name + '"'; }
  std::string function_key() const { return op + ':' + std::string(overload); }
};

struct ValueInfoProto {
  std::string_view name;
  std::string_view other_kind;  ///< Such as "a sequence", if it is not a tensor.
  int64_t data_type = 0;
  std::optional<Extents> extents;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

/// Versions by domain; ONNX's own is "".
using Opsets = std::map<std::string_view, int64_t>;

struct FunctionProto {
  GraphProto body;
  Names attribute_names;
  std::vector<AttributeProto> defaults;
  Opsets opsets;
};

struct ModelProto {
  SharedBytes bytes;
  GraphProto graph;
  Opsets opsets;
  std::map<std::string, FunctionProto> functions;  ///< By NodeProto::function_key.
};

}  // namespace tenon::core::onnx

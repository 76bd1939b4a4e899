// The part of onnx.proto that the writer needs, as plain data, and its encoding.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <tenon/sdk/dtype.hpp>

namespace tenon::npu::onnx {

using Integers = std::vector<int64_t>;

inline Integers to_integers(std::span<const int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}

struct Attribute {
  std::string_view name;
  std::variant<int64_t, float, std::string_view, Integers> value;
};

struct NodeProto {
  std::string_view type;
  std::vector<std::string> inputs;  ///< An empty name is an absent input.
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

struct ValueInfo {
  std::string name;
  DType dtype;
  Integers shape;
};

struct Initializer {
  ValueInfo info;
  /// The graph's own constants are not copied until the model is encoded.
  std::variant<std::string_view, std::string> bytes;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<Initializer> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

/// TensorProto.DataType.
int64_t type_code(DType dtype);

/// A ModelProto of opset 21. Throws TENON_UNSUPPORTED if it is too large for protobuf.
std::string encode_model(const GraphProto& given);

}  // namespace tenon::npu::onnx

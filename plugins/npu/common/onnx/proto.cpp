#include "proto.hpp"

#include <array>
#include <limits>

#include <protozero/pbf_writer.hpp>

namespace tenon::npu::onnx {
namespace {

using Message = protozero::pbf_writer;

constexpr int64_t kIrVersion = 10;
constexpr int64_t kOpset = 21;
constexpr size_t kMostBytes = std::numeric_limits<int32_t>::max();

// Field numbers, by message.
namespace model {
enum : uint32_t { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8, kOpsetVersion = 2 };
}
namespace graph {
enum : uint32_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
}
namespace node {
enum : uint32_t { kInput = 1, kOutput = 2, kName = 3, kType = 4, kAttribute = 5 };
}
namespace attribute {
enum : uint32_t { kName = 1, kReal = 2, kInteger = 3, kText = 4, kIntegers = 8, kKind = 20 };
enum : int32_t { kIsReal = 1, kIsInteger = 2, kIsText = 3, kIsIntegers = 7 };
}  // namespace attribute
namespace tensor {
enum : uint32_t { kExtent = 1, kType = 2, kName = 8, kRawData = 9 };
}
namespace value {
enum : uint32_t { kName = 1, kType = 2, kTensorType = 1, kElement = 1, kShape = 2, kDimension = 1 };
enum : uint32_t { kExtent = 1 };
}  // namespace value

void add_text(Message& message, uint32_t field, std::string_view text) {
  message.add_bytes(field, text.data(), text.size());
}

std::string_view bytes_of(const Initializer& initializer) {
  return std::visit([](const auto& bytes) { return std::string_view(bytes); }, initializer.bytes);
}

void encode(Message message, const Attribute& given) {
  using namespace attribute;
  add_text(message, kName, given.name);
  if (const auto* integer = std::get_if<int64_t>(&given.value)) {
    message.add_int64(kInteger, *integer);
    message.add_enum(kKind, kIsInteger);
  } else if (const auto* real = std::get_if<float>(&given.value)) {
    message.add_float(kReal, *real);
    message.add_enum(kKind, kIsReal);
  } else if (const auto* text = std::get_if<std::string_view>(&given.value)) {
    add_text(message, kText, *text);
    message.add_enum(kKind, kIsText);
  } else {
    for (const int64_t element : std::get<Integers>(given.value)) {
      message.add_int64(kIntegers, element);
    }
    message.add_enum(kKind, kIsIntegers);
  }
}

void encode(Message message, const NodeProto& given) {
  for (const std::string& input : given.inputs) {
    add_text(message, node::kInput, input);
  }
  for (const std::string& output : given.outputs) {
    add_text(message, node::kOutput, output);
  }
  add_text(message, node::kName, given.outputs.front() + "_" + std::string(given.type));
  add_text(message, node::kType, given.type);
  for (const Attribute& attribute : given.attributes) {
    encode({message, node::kAttribute}, attribute);
  }
}

void encode(Message message, const Initializer& given) {
  for (const int64_t extent : given.info.shape) {
    message.add_int64(tensor::kExtent, extent);
  }
  message.add_int64(tensor::kType, type_code(given.info.dtype));
  add_text(message, tensor::kName, given.info.name);
  add_text(message, tensor::kRawData, bytes_of(given));
}

void encode(Message message, const ValueInfo& given) {
  // protozero drops an empty nested message, but an empty shape is what says "scalar".
  std::string shape;
  Message dimensions(shape);
  for (const int64_t extent : given.shape) {
    Message(dimensions, value::kDimension).add_int64(value::kExtent, extent);
  }
  add_text(message, value::kName, given.name);
  Message type(message, value::kType);
  Message tensor_type(type, value::kTensorType);
  tensor_type.add_int64(value::kElement, type_code(given.dtype));
  add_text(tensor_type, value::kShape, shape);
}

template <typename Item>
void encode_each(Message& message, uint32_t field, const std::vector<Item>& items) {
  for (const Item& item : items) {
    encode({message, field}, item);
  }
}

void check_size(size_t bytes) {
  if (bytes > kMostBytes) {
    throw Error(TENON_UNSUPPORTED, "the partition needs " + std::to_string(bytes >> 20) +
                                       " MiB, and an ONNX model holds less than 2 GiB; quantize "
                                       "the model or use another backend");
  }
}

}  // namespace

int64_t type_code(DType dtype) {
  // In the order of DType.
  constexpr std::array<int64_t, kDTypes.size()> kCodes{1, 11, 10, 16, 3, 5, 6, 7, 2, 4, 12, 13, 9};
  return kCodes.at(static_cast<size_t>(dtype) - 1);
}

std::string encode_model(const GraphProto& given) {
  constexpr size_t kUsualItemBytes = 256;
  size_t weights = 0;
  for (const Initializer& initializer : given.initializers) {
    weights += bytes_of(initializer).size();
  }
  check_size(weights);
  std::string bytes;
  bytes.reserve(weights + kUsualItemBytes * (given.nodes.size() + given.initializers.size()));

  Message message(bytes);
  message.add_int64(model::kIrVersion, kIrVersion);
  add_text(message, model::kProducer, "tenon");
  {
    Message body(message, model::kGraph);
    encode_each(body, graph::kNode, given.nodes);
    add_text(body, graph::kName, "partition");
    encode_each(body, graph::kInitializer, given.initializers);
    encode_each(body, graph::kInput, given.inputs);
    encode_each(body, graph::kOutput, given.outputs);
  }
  Message(message, model::kOpsetImport).add_int64(model::kOpsetVersion, kOpset);
  check_size(bytes.size());
  return bytes;
}

}  // namespace tenon::npu::onnx

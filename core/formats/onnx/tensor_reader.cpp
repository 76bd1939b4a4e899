#include "formats/onnx/tensor_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "formats/recognition.hpp"
#include "formats/wire.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "weights are used where they lie");

/// By TensorProto.DataType. Those that Tenon has are spelled as it spells them.
constexpr std::array<std::string_view, 27> kTypeNames{
    "undefined",      "float32",  "uint8",        "int8",           "uint16",
    "int16",          "int32",    "int64",        "string",         "bool",
    "float16",        "float64",  "uint32",       "uint64",         "complex64",
    "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
    "uint2",          "int2"};

/// A sparse tensor's size is not bounded by its file's.
constexpr int64_t kMaxSparseElements = int64_t{1} << 28;

std::string_view type_name(int64_t data_type) {
  const auto index = static_cast<size_t>(data_type);
  return index < kTypeNames.size() ? kTypeNames[index] : "unknown";
}

size_t parse_size(std::string_view key, std::string_view text) {
  size_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) {
    throw invalid("the {} of its external data is \"{}\", which is not a size", key, text);
  }
  return value;
}

template <typename T>
SharedBytes share(std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {{reinterpret_cast<const char*>(owner->data()), owner->size() * sizeof(T)}, owner};
}

/// The low `width` bytes of each value, which is how typed fields hold 16-bit floats too.
SharedBytes low_bytes(const std::vector<int64_t>& values, size_t width) {
  std::vector<char> bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&bytes[i * width], &values[i], width);
  }
  return share(std::move(bytes));
}

Tensor unpack(NarrowType type, const Extents& extents, std::string_view bytes) {
  Tensor tensor(type.holder, extents);
  const int sign = type.holder == DType::Int8 ? 1 << (type.bits - 1) : 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[static_cast<size_t>(i * type.bits / 8)]);
    const int bits = (byte >> (i * type.bits % 8)) & ((1 << type.bits) - 1);
    tensor.mutable_data<uint8_t>()[i] = static_cast<uint8_t>((bits ^ sign) - sign);
  }
  return tensor;
}

/// C++ may not read a bool that is neither 0 nor 1.
Tensor to_bools(const Extents& extents, std::string_view bytes) {
  Tensor tensor(DType::Bool, extents);
  std::ranges::transform(bytes, tensor.mutable_data<bool>(), [](char byte) { return byte != 0; });
  return tensor;
}

/// Judged by the name alone, because a cache's files are links that lead elsewhere.
bool stays_inside(const std::filesystem::path& location) {
  return !location.empty() && !location.has_root_path() &&
         std::ranges::none_of(location, [](const auto& part) { return part == ".."; });
}

/// Where entry `index` of a sparse tensor lies in the dense one.
int64_t dense_position(const Tensor& indices, int64_t index, const Tensor& dense) {
  const Extents flat{dense.count()};
  const Extents& extents = indices.extents().size() == 1 ? flat : dense.extents();
  int64_t position = 0;
  int64_t next = index * std::ssize(extents);
  for (const int64_t extent : extents) {
    const int64_t coordinate = next < indices.count() ? indices.as_integer(next++) : -1;
    if (coordinate < 0 || coordinate >= extent) {
      throw invalid("a sparse tensor's index is missing or out of range");
    }
    position = position * extent + coordinate;
  }
  return position;
}

}  // namespace

DType to_dtype(int64_t data_type) {
  if (const std::optional<DType> dtype = dtype_named(type_name(data_type))) {
    return *dtype;
  }
  throw unsupported("the element type {} (ONNX type {}) is not supported", type_name(data_type),
                    data_type);
}

std::optional<NarrowType> narrow_type(int64_t data_type) {
  const std::string_view name = type_name(data_type);
  if (!name.ends_with("int4") && !name.ends_with("int2")) {
    return std::nullopt;
  }
  return NarrowType{name.front() == 'u' ? DType::UInt8 : DType::Int8, name.back() - '0'};
}

const Tensor& TensorProto::get() const {
  if (!tensor) {
    throw unsupported("the tensor \"{}\" has the element type {}, which is not supported", name,
                      type_name(data_type));
  }
  return *tensor;
}

/// A TensorProto's fields, as they are in the file.
struct TensorReader::Stored {
  explicit Stored(std::string_view message);
  void read_external_entry(std::string_view message);

  std::string_view name;
  int64_t data_type = 0;
  Extents extents;
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;
};

TensorReader::Stored::Stored(std::string_view message) {
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case 1:
        fields.append_to(extents);
        break;
      case 2:
        data_type = fields.integer();
        break;
      case 4:
        fields.append_to(floats);
        break;
      case 5:   // int32_data
      case 7:   // int64_data
      case 11:  // uint64_data
        fields.append_to(integers);
        break;
      case 8:
        name = fields.bytes();
        break;
      case 9:
        raw = fields.bytes();
        break;
      case 10:
        fields.append_to(doubles);
        break;
      case 13:
        read_external_entry(fields.bytes());
        break;
      case 14:
        is_external = fields.integer() == 1;
        break;
      default:
        break;
    }
  }
}

void TensorReader::Stored::read_external_entry(std::string_view message) {
  std::string_view key;
  std::string_view value;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 1) {
      key = fields.bytes();
    } else if (fields.number() == 2) {
      value = fields.bytes();
    }
  }
  external[key] = value;
}

const SharedBytes& TensorReader::external_file(std::string_view location) {
  if (const auto known = external_files_.find(location); known != external_files_.end()) {
    return known->second;
  }
  std::string name(location);
  std::ranges::replace(name, '\\', '/');
  if (!stays_inside(name) || name.find('\0') != std::string::npos) {
    throw invalid("its external data \"{}\" is outside the model's folder", location);
  }
  if (folders_.empty()) {
    throw invalid("it is in the external file \"{}\"; give the folder that holds it", location);
  }
  for (const std::string& folder : folders_) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
      return external_files_[location] = map_file(path.string());
    }
  }
  throw invalid("its external data \"{}\" does not exist; keep that file beside the model",
                (std::filesystem::path(folders_.front()) / name).string());
}

SharedBytes TensorReader::external_bytes(const Stored& stored, size_t size) {
  const auto entry = [&](std::string_view key) {
    const auto found = stored.external.find(key);
    return found == stored.external.end() ? std::string_view() : found->second;
  };
  const SharedBytes& file = external_file(entry("location"));
  const size_t offset = entry("offset").empty() ? 0 : parse_size("offset", entry("offset"));
  const size_t length = entry("length").empty() ? size : parse_size("length", entry("length"));
  if (const auto description = describe_placeholder(file.view); description && size != 0) {
    throw invalid("its external data \"{}\" is {}", entry("location"), *description);
  }
  if (offset > file.view.size() || length > file.view.size() - offset) {
    throw invalid("its external data \"{}\" is truncated: it has {} bytes, but {} are needed at {}",
                  entry("location"), file.view.size(), length, offset);
  }
  return {file.view.substr(offset, length), file.owner};
}

Tensor TensorReader::decode(Stored& stored) {
  const std::optional<NarrowType> narrow = narrow_type(stored.data_type);
  const DType dtype = narrow ? narrow->holder : to_dtype(stored.data_type);
  const auto count = static_cast<size_t>(element_count(stored.extents));
  const size_t size = narrow ? (count * narrow->bits + 7) / 8 : count * size_of(dtype);

  SharedBytes bytes;
  if (stored.is_external) {
    bytes = external_bytes(stored, size);
  } else if (stored.raw && !stored.raw->empty()) {
    bytes = {*stored.raw, file_.owner};
  } else if (dtype == DType::Float32) {
    bytes = share(std::move(stored.floats));
  } else if (dtype == DType::Float64) {
    bytes = share(std::move(stored.doubles));
  } else {
    bytes = low_bytes(stored.integers, size_of(dtype));
  }
  if (bytes.view.size() != size) {
    throw invalid("it has {} bytes, but {} of {} takes {}", bytes.view.size(),
                  to_string(stored.extents), type_name(stored.data_type), size);
  }
  if (narrow) {
    return unpack(*narrow, stored.extents, bytes.view);
  }
  if (dtype == DType::Bool) {
    return to_bools(stored.extents, bytes.view);
  }
  return {dtype, stored.extents, bytes.view.data(), std::move(bytes.owner)};
}

TensorProto TensorReader::read(std::string_view message) {
  Stored stored(message);
  TensorProto proto{stored.name, stored.data_type, std::nullopt};
  if (dtype_named(type_name(stored.data_type)) || narrow_type(stored.data_type)) {
    try {
      proto.tensor = decode(stored);
    } catch (const Error& error) {
      throw in_context(fmt::format("tensor \"{}\"", stored.name), error);
    }
  }
  return proto;
}

TensorProto TensorReader::read_sparse(std::string_view message) {
  TensorProto values;
  TensorProto indices;
  Extents extents;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == 1) {
      values = read(fields.bytes());
    } else if (fields.number() == 2) {
      indices = read(fields.bytes());
    } else if (fields.number() == 3) {
      fields.append_to(extents);
    }
  }
  if (element_count(extents) > kMaxSparseElements) {
    throw unsupported(
        "the sparse tensor \"{}\" of {} is too large to be made dense; the limit is "
        "2^28 elements",
        values.name, to_string(extents));
  }
  const Tensor& entries = values.get();
  const size_t width = size_of(entries.dtype());
  Tensor dense(entries.dtype(), extents);
  for (int64_t i = 0; i < entries.count(); ++i) {
    std::memcpy(dense.mutable_data<char>() + dense_position(indices.get(), i, dense) * width,
                entries.data<char>() + i * width, width);
  }
  return {values.name, values.data_type, std::move(dense)};
}

}  // namespace tenon::core::onnx

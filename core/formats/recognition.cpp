#include "formats/recognition.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstring>

namespace tenon::core {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view kPicture = "a picture, not a model; give it as an input";

constexpr std::array kSignatures{
    Signature{0, "GGUF", "a GGUF file, not ONNX; export the original model to ONNX"},
    Signature{4, "TFL3", "a TensorFlow Lite model, not ONNX; convert it with tf2onnx"},
    Signature{4, "ORTM", "an ONNX Runtime .ort file, not ONNX; use the .onnx it was made from"},
    Signature{4, "ET12", "an ExecuTorch program, not ONNX; export it with torch.onnx.export"},
    Signature{0, "\x89HDF", "an HDF5 (Keras) file, not ONNX; convert it with tf2onnx"},
    Signature{0, "\x80\x02\x8a\x0a",
              "a PyTorch checkpoint, not ONNX; export the model with torch.onnx.export"},
    Signature{0, "\x80\x04\x95",
              "a Python pickle, such as a training checkpoint; export the model to ONNX, or with "
              "paddle.jit.save"},
    Signature{0, "7767517", "an ncnn model, not ONNX; export the original model to ONNX"},
    Signature{0, "\x93NUMPY", "a NumPy array, not a model; give it as an input"},
    Signature{0, "\x89PNG", kPicture},
    Signature{0, "\xff\xd8\xff", kPicture},
    Signature{0, "\x1f\x8b", "a gzip archive; unpack it first"},
    Signature{0, "BZh", "a bzip2 archive; unpack it first"},
    Signature{1, "7zXZ", "an xz archive; unpack it first"},
    Signature{257, "ustar\0"sv, "a tar archive; unpack it first"},
    Signature{257, "ustar  \0"sv, "a tar archive; unpack it first"},
    Signature{5, "\0\0\0{\""sv,
              "a safetensors file, which holds weights but no graph; export the model to ONNX"},
};

/// The start of the file in lower case, after any byte-order mark and white space. Empty unless
/// it is text.
std::string opening_text(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) {
    bytes.remove_prefix(3);
  }
  std::string text;
  for (const char letter : bytes.substr(0, 512)) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_space = code == ' ' || code == '\t' || code == '\n' || code == '\r';
    if (code < ' ' && !is_space) {
      return {};
    }
    if (!is_space || !text.empty()) {
      text += static_cast<char>(std::tolower(code));
    }
  }
  return text;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string describe_text(std::string_view text) {
  if (text.starts_with("<?xml") && contains(text, "<net ")) {
    return "an OpenVINO model, not ONNX; export the original model to ONNX";
  }
  if (text.starts_with('{') || text.starts_with('[')) {
    return "JSON text, not an ONNX or Paddle model";
  }
  return "text, not an ONNX model; if it was downloaded, it may hold the server's error message";
}

/// 0 beyond the end.
template <typename T>
T number_at(std::string_view bytes, uint64_t offset) {
  T value = 0;
  if (offset <= bytes.size() && sizeof(T) <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  }
  return value;
}

/// A format number up to 2, `opt`'s version in 16 bytes, and the length of the graph.
bool is_paddle_lite_model(std::string_view bytes) {
  constexpr size_t kHeader = 26;
  const auto length = number_at<uint64_t>(bytes, 18);
  if (number_at<uint16_t>(bytes, 0) > 2 || length == 0 || length > UINT32_MAX ||
      bytes.size() <= kHeader) {
    return false;
  }
  const std::string_view version = bytes.substr(2, std::min<size_t>(bytes.find('\0', 2) - 2, 16));
  return version.size() >= 4 &&
         std::ranges::all_of(version, [](char letter) { return letter > ' ' && letter <= '~'; });
}

/// A FlatBuffer with no identifier, whose root has a list of operators as its field 3, and a list
/// of tensors' names as its field 7.
bool is_mnn_model(std::string_view bytes) {
  const auto follow = [&](uint64_t at) { return at + number_at<uint32_t>(bytes, at); };
  const uint64_t root = follow(0);
  const uint64_t fields = root - static_cast<uint64_t>(int64_t{number_at<int32_t>(bytes, root)});
  const auto first_of_list = [&](uint64_t field) -> uint64_t {
    const auto offset = number_at<uint16_t>(bytes, fields + 4 + 2 * field);
    const uint64_t list = follow(root + offset);
    const auto count = number_at<uint32_t>(bytes, list);
    return offset != 0 && count != 0 && count < bytes.size() / 4 ? follow(list + 4) : bytes.size();
  };
  const auto table_bytes = number_at<uint16_t>(bytes, fields);
  if (root % 4 != 0 || root > 256 || table_bytes < 20 || table_bytes > 64) {
    return false;
  }
  const uint64_t name = first_of_list(7);
  const uint64_t end = follow(name) + 4;
  return first_of_list(3) < bytes.size() && end < bytes.size() && bytes[end] == '\0';
}

}  // namespace

bool is_paddle_program(std::string_view bytes, std::string_view name) {
  if (name.ends_with(".pdmodel") || name.ends_with("__model__")) {
    return true;
  }
  // The first field is a block, with a length, whose own fields begin with its index of 0.
  size_t end = 1;
  while (end < std::min<size_t>(bytes.size(), 6) && (bytes[end] & 0x80) != 0) {
    ++end;
  }
  return bytes.starts_with('\n') && end < bytes.size() &&
         bytes.substr(end + 1).starts_with("\x08\0\x10"sv);
}

bool is_paddle_pir(std::string_view bytes) {
  const std::string text = opening_text(bytes);
  return text.starts_with('{') && contains(text, "\"base_code\"") && contains(text, "\"pir\"");
}

std::optional<std::string> describe_placeholder(std::string_view bytes) {
  if (bytes.empty()) {
    return "empty; download or export it again";
  }
  const std::string text = opening_text(bytes);
  if (text.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer, not the file that it stands for; run `git lfs pull`";
  }
  if (text.starts_with('<') && (contains(text, "<!doctype html") || contains(text, "<html"))) {
    return "an HTML page; download it again from the link to the raw file";
  }
  return std::nullopt;
}

std::optional<std::string> describe_foreign_file(std::string_view bytes, std::string_view name) {
  if (std::optional<std::string> placeholder = describe_placeholder(bytes)) {
    return placeholder;
  }
  for (const Signature& signature : kSignatures) {
    if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.bytes)) {
      return std::string(signature.description);
    }
  }
  if (bytes.starts_with("PK\x03\x04")) {
    return contains(bytes.substr(0, 4096), "data.pkl")
               ? "a PyTorch checkpoint, not ONNX; export the model with torch.onnx.export"
               : "a zip archive, not ONNX; unpack it, or export the model in it to ONNX";
  }
  if (is_paddle_pir(bytes)) {
    return std::nullopt;
  }
  if (is_paddle_lite_model(bytes)) {
    return "a Paddle Lite .nb file, which holds only that runtime's kernels; bring the Paddle "
           "model "
           "that `opt` made it from (.pdmodel and .pdiparams, or __model__ and its weights)";
  }
  if (is_mnn_model(bytes)) {
    return "an MNN model; bring the ONNX model that MNNConvert made it from, or export the "
           "original to ONNX";
  }
  if (name.ends_with(".pdiparams") || name.ends_with("__params__")) {
    return "a Paddle model's weights, without its .pdmodel, .json or __model__ file beside it";
  }
  if (name.ends_with("saved_model.pb")) {
    return "a TensorFlow SavedModel, not ONNX; convert it with tf2onnx";
  }
  if (const std::string text = opening_text(bytes); !text.empty()) {
    return describe_text(text);
  }
  return std::nullopt;
}

}  // namespace tenon::core

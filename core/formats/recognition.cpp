#include "formats/recognition.hpp"

#include <algorithm>
#include <array>
#include <cctype>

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
    Signature{0, "\x80\x04\x95", "a Python pickle, not ONNX; export the model to ONNX"},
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
    return "JSON text, not an ONNX model";
  }
  return "text, not an ONNX model; if it was downloaded, it may hold the server's error message";
}

}  // namespace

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
  if (name.ends_with(".pdmodel") || name.ends_with(".pdiparams") || name.ends_with("__model__")) {
    return "part of a PaddlePaddle model, which Tenon does not read; convert it with paddle2onnx";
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

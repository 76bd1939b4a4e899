#include "formats/importers.hpp"

#include <filesystem>
#include <utility>
#include <vector>

#include "formats/onnx/importer.hpp"
#include "formats/onnx/reader.hpp"
#include "formats/paddle/desc_reader.hpp"
#include "formats/paddle/importer.hpp"
#include "formats/paddle/pir_reader.hpp"
#include "formats/paddle/weights.hpp"
#include "formats/recognition.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

/// A Hugging Face cache keeps related files beside the link, and a user's own link to a model has
/// them beside its target.
std::vector<std::string> folders_of(const std::string& path) {
  std::vector<std::string> folders{fs::path(path).parent_path().string()};
  std::error_code failure;
  if (fs::is_symlink(path, failure)) {
    const fs::path target = fs::canonical(path, failure);
    if (!failure) {
      folders.push_back(target.parent_path().string());
    }
  }
  return folders;
}

}  // namespace

Source import_model(SharedBytes bytes, Whereabouts where) {
  if (!where.path.empty()) {
    where.folders = folders_of(where.path);
  }
  const bool is_pir = is_paddle_pir(bytes.view);
  if (is_pir || is_paddle_program(bytes.view, where.path)) {
    paddle::Program program =
        is_pir ? paddle::read_pir(bytes.view) : paddle::read_program_desc(bytes.view);
    paddle::prepare(program);
    paddle::load_weights(program, where);
    Source source = paddle::make_source(std::move(program));
    source.is_paddle = true;
    return source;
  }
  return onnx::make_source(onnx::read_model(std::move(bytes), std::move(where.folders)));
}

NamedTensor load_onnx_tensor(const std::string& path) {
  const SharedBytes bytes = map_file(path);
  if (const std::optional<std::string> description = describe_placeholder(bytes.view)) {
    throw invalid("\"{}\" is {}", path, *description);
  }
  try {
    const onnx::TensorProto proto = onnx::read_tensor_file(bytes, folders_of(path));
    return {std::string(proto.name), proto.get()};
  } catch (const Error& error) {
    throw in_context('"' + path + '"', error);
  }
}

}  // namespace tenon::core

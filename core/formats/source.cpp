#include "formats/source.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "formats/mapped_file.hpp"
#include "formats/onnx/importer.hpp"
#include "formats/onnx/reader.hpp"
#include "formats/recognition.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

std::string model_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::string name = entry->path().filename().string();
    // Archives made on macOS hold a hidden "._NAME" beside each file.
    if (name.ends_with(".onnx") && !name.starts_with('.')) {
      names.push_back(name);
    }
  }
  if (failure) {
    throw invalid("cannot list \"{}\": {}", folder, failure.message());
  }
  if (names.empty()) {
    throw invalid("the folder \"{}\" holds no .onnx file", folder);
  }
  if (names.size() > 1) {
    std::ranges::sort(names);
    throw invalid("the folder \"{}\" holds several models ({}); name one of them", folder,
                  join(names, ", "));
  }
  return (fs::path(folder) / names.front()).string();
}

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

Source open_model(SharedBytes bytes, const std::string& path, std::vector<std::string> folders) {
  const std::string subject = path.empty() ? "the model in memory" : '"' + path + '"';
  if (const std::optional<std::string> description = describe_foreign_file(bytes.view, path)) {
    throw invalid("{} is {}", subject, *description);
  }
  try {
    return onnx::make_source(onnx::read_model(std::move(bytes), std::move(folders)));
  } catch (const Error& error) {
    throw in_context(subject, error);
  }
}

}  // namespace

Source open_model_file(const std::string& path) {
  std::error_code ignored;
  const std::string file = fs::is_directory(path, ignored) ? model_in_folder(path) : path;
  return open_model(map_file(file), file, folders_of(file));
}

Source open_model_bytes(std::span<const std::byte> bytes,
                        const std::optional<std::string>& folder) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  std::vector<std::string> folders;
  if (folder) {
    folders.push_back(*folder);
  }
  const std::string_view view(reinterpret_cast<const char*>(copy->data()), copy->size());
  return open_model({view, copy}, {}, std::move(folders));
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

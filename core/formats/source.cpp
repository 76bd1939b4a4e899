#include "formats/source.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "formats/importers.hpp"
#include "formats/mapped_file.hpp"
#include "formats/recognition.hpp"
#include "formats/tenon/container.hpp"
#include "formats/tenon/reader.hpp"
#include "graph/errors.hpp"
#include "memory/buffer.hpp"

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
    if ((name.ends_with(".onnx") || name.ends_with(".tenon")) && !name.starts_with('.')) {
      names.push_back(name);
    }
  }
  if (failure) {
    throw invalid("cannot list \"{}\": {}", folder, failure.message());
  }
  if (names.empty()) {
    throw invalid("the folder \"{}\" holds no .onnx or .tenon file", folder);
  }
  if (names.size() > 1) {
    std::ranges::sort(names);
    throw invalid("the folder \"{}\" holds several models ({}); name one of them", folder,
                  join(names, ", "));
  }
  return (fs::path(folder) / names.front()).string();
}

Source open_model(SharedBytes bytes, const std::string& path,
                  const std::optional<std::string>& folder) {
  const std::string subject = path.empty() ? "the model in memory" : '"' + path + '"';
  if (saved::has_signature(bytes.view)) {
    return read_tenon_file(bytes, subject);
  }
  if (const std::optional<std::string> description = describe_foreign_file(bytes.view, path)) {
    throw invalid("{} is {}", subject, *description);
  }
  if (path.ends_with(".tenon")) {
    throw invalid("{} does not begin as a .tenon file does; copy or compile it again", subject);
  }
  try {
    return import_model(std::move(bytes), path, folder);
  } catch (const Error& error) {
    throw in_context(subject, error);
  }
}

}  // namespace

Source open_model_file(const std::string& path) {
  std::error_code ignored;
  const std::string file = fs::is_directory(path, ignored) ? model_in_folder(path) : path;
  return open_model(map_file(file), file, std::nullopt);
}

Source open_model_bytes(std::span<const std::byte> bytes,
                        const std::optional<std::string>& folder) {
  const auto copy = std::make_shared<const Buffer>(bytes.size());
  std::ranges::copy(bytes, copy->data());
  const std::string_view view(reinterpret_cast<const char*>(copy->data()), copy->size());
  return open_model({view, copy}, {}, folder);
}

}  // namespace tenon::core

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

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// A .json file may be anything, such as the model's configuration.
bool is_paddle_model(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name.ends_with(".json") || name == "model") {
    const SharedBytes bytes = is_file(path) ? map_file(path.string()) : SharedBytes();
    return is_paddle_pir(bytes.view) || is_paddle_program(bytes.view, name);
  }
  return (name.ends_with(".pdmodel") || name == "__model__") && is_file(path);
}

/// The Paddle model whose files begin with `prefix`, or nothing. Paddle 3 too prefers its own.
std::string paddle_model_at(const std::string& prefix) {
  for (const char* suffix : {".json", ".pdmodel"}) {
    if (is_paddle_model(prefix + suffix)) {
      return prefix + suffix;
    }
  }
  return {};
}

std::string model_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::string foreign;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const fs::path& path = entry->path();
    const std::string name = path.filename().string();
    // Archives made on macOS hold a hidden "._NAME" beside each file.
    if (name.starts_with('.') || (name.ends_with(".pdmodel") &&
                                  is_paddle_model(fs::path(path).replace_extension(".json")))) {
      continue;
    }
    if (is_paddle_model(path) || name.ends_with(".onnx") || name.ends_with(".tenon")) {
      names.push_back(name);
    } else if (name.ends_with(".nb") || name.ends_with(".mnn")) {
      foreign = path.string();
    }
  }
  if (failure) {
    throw invalid("cannot list \"{}\": {}", folder, failure.message());
  }
  if (names.size() > 1) {
    std::erase(names, "opt.tenon");  // benchmark_bin leaves it beside its source.
  }
  if (names.empty() && !foreign.empty()) {
    return foreign;  // Opening it says what to bring instead.
  }
  if (names.empty()) {
    throw invalid("the folder \"{}\" holds no .onnx or .tenon file, and no Paddle model", folder);
  }
  if (names.size() > 1) {
    std::ranges::sort(names);
    throw invalid("the folder \"{}\" holds several models ({}); name one of them", folder,
                  join(names, ", "));
  }
  return (fs::path(folder) / names.front()).string();
}

/// A Paddle model may also be named by its parameter file, or by what its files begin with.
Whereabouts locate(const std::string& path, const std::string& params) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    return {model_in_folder(path), {}, params};
  }
  const fs::path given(path);
  if (!fs::exists(given, ignored)) {
    const std::string model = paddle_model_at(path);
    return {model.empty() ? path : model, {}, params};
  }
  std::string model;
  if (given.extension() == ".pdiparams") {
    model = paddle_model_at(fs::path(given).replace_extension().string());
  } else if (given.filename() == "__params__" || given.filename() == "params") {
    for (const char* name : {"model", "__model__"}) {
      const fs::path beside = given.parent_path() / name;
      model = is_paddle_model(beside) ? beside.string() : model;
    }
  }
  return model.empty() ? Whereabouts{path, {}, params}
                       : Whereabouts{model, {}, params.empty() ? path : params};
}

Source open_model(SharedBytes bytes, const Whereabouts& where) {
  const std::string& path = where.path;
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
    return import_model(std::move(bytes), where);
  } catch (const Error& error) {
    throw in_context(subject, error);
  }
}

}  // namespace

Source open_model_file(const std::string& path, const std::string& params) {
  const Whereabouts where = locate(path, params);
  return open_model(map_file(where.path), where);
}

Source open_model_bytes(std::span<const std::byte> bytes, const std::optional<std::string>& folder,
                        const std::string& params) {
  const auto copy = std::make_shared<const Buffer>(bytes.size());
  std::ranges::copy(bytes, copy->data());
  const std::string_view view(reinterpret_cast<const char*>(copy->data()), copy->size());
  Whereabouts where{.params = params};
  if (folder) {
    where.folders.push_back(*folder);
  }
  return open_model({view, copy}, where);
}

}  // namespace tenon::core

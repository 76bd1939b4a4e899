#include "tools/benchmark_bin/optimized_model.hpp"

#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "tools/benchmark_bin/inputs.hpp"
#include "tools/command/backends.hpp"
#include "tools/command/child_process.hpp"
#include "tools/command/console.hpp"
#include "tools/failure.hpp"

namespace tenon::tools::benchmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultName = "opt.tenon";

bool is_tenon_file(const fs::path& path) {
  constexpr std::string_view kSignature = "\x89TENON\r\n";
  std::array<char, kSignature.size()> start{};
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         std::ifstream(path, std::ios::binary).read(start.data(), start.size()) &&
         std::string_view(start.data(), start.size()) == kSignature;
}

enum class Format : uint8_t { Unknown, Tenon, Onnx, Paddle };

Format format_by_name(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name.ends_with(".pdmodel") || name.ends_with(".pdiparams") || name == "__model__" ||
      name == "model") {
    return Format::Paddle;
  }
  if (name.ends_with(".onnx")) {
    return Format::Onnx;
  }
  return name.ends_with(".tenon") ? Format::Tenon : Format::Unknown;
}

/// A folder counts as a .tenon file only if it holds no other kind of model.
Format format_of(const fs::path& source) {
  std::error_code error;
  if (!fs::is_directory(source, error)) {
    if (is_tenon_file(source)) {
      return Format::Tenon;
    }
    return source.extension() == ".json" ? Format::Paddle : format_by_name(source);
  }
  Format format = Format::Unknown;
  for (fs::directory_iterator entry(source, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) {
      format = std::max(format, format_by_name(entry->path()));
    }
  }
  return format;
}

/// Why nothing may be saved under this name; empty if something may.
std::string obstacle(const fs::path& path, bool is_named) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(path).parent_path();
  if (!is_named && fs::is_symlink(path, ignored)) {
    return "it is a link to another file";
  }
  if (fs::exists(path, ignored) && !is_tenon_file(path) &&
      !(fs::is_regular_file(path, ignored) && (path.extension() == ".nb" || fs::is_empty(path)))) {
    return "something other than a .tenon file has that name";
  }
  if (access(folder.c_str(), W_OK) != 0) {
    return errno == ENOENT ? "its folder does not exist" : "its folder is not writable";
  }
  return access(path.c_str(), W_OK) != 0 && errno != ENOENT ? std::strerror(errno) : "";
}

/// A script's --optimized_model_file may still hold Paddle Lite's model, which Tenon cannot remake.
void keep_foreign_model(const fs::path& path, std::vector<std::string>& warnings) {
  if (!fs::exists(path) || is_tenon_file(path) || fs::is_empty(path)) {
    return;
  }
  fs::path copy = path.string() + ".bak";
  for (int number = 2; fs::exists(fs::symlink_status(copy)); ++number) {
    copy = fmt::format("{}.bak{}", path.string(), number);
  }
  fs::copy_file(path, copy);
  warnings.push_back(
      fmt::format("\"{}\" was not Tenon's, and is kept as \"{}\"", path.string(), copy.string()));
}

/// Returns `warnings`, and either the model's `error` or why it is `unsaved` if there is one. The
/// parent prints the warnings, since it may meet the same ones again.
Json load_and_save(const Flags& flags, const Placement& placement, const std::string& path) {
  std::vector<std::string> warnings;
  bool is_saving = false;
  try {
    Options options = source_options(flags, placement);
    const auto collect = [](void* context, uint32_t /*level*/, const char* message) {
      static_cast<std::vector<std::string>*>(context)->emplace_back(message);
    };
    options.set_log(TENON_LOG_WARNING, collect, &warnings);
    const Model model(flags.source, options);
    const std::vector<Shape> shapes = shapes_for(model, flags);
    std::vector<TensorView> sizes;
    sizes.reserve(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      sizes.emplace_back(DType{}, shapes[i], nullptr, model.input(i).name);
    }
    is_saving = true;
    keep_foreign_model(path, warnings);
    model.save(path, sizes);
    clear_progress();
    return Json::object({{"warnings", warnings}});
  } catch (const std::exception& error) {
    clear_progress();
    // Saving is also where shapes that the model cannot take are found.
    const auto* refusal = dynamic_cast<const Error*>(&error);
    const bool is_fatal = !is_saving || (refusal != nullptr && refusal->status() == TENON_INVALID);
    return Json::object({{"warnings", warnings}, {is_fatal ? "error" : "unsaved", error.what()}});
  }
}

/// Returns why the model was not saved, or nothing.
std::string save(const Flags& flags, const Placement& placement, const std::string& path) {
  const ChildResult child =
      call_in_child([&] { return load_and_save(flags, placement, path).dump(); }, INFINITY);
  if (!child.failure.empty()) {
    fail("optimizing \"{}\" {}", flags.source, child.failure);
  }
  const Json result = Json::parse(child.output);
  for (const std::string& warning : result["warnings"].texts()) {
    print_warning(warning);
  }
  if (const std::string error = result["error"].text(); !error.empty()) {
    fail("{}", error);
  }
  return result["unsaved"].text();
}

/// A script may go on to the opt.nb that Paddle Lite would have saved by default.
std::string existing_model(const std::string& name) {
  std::error_code ignored;
  const fs::path beside = fs::path(name).replace_filename(kDefaultName);
  if (fs::path(name).filename() != "opt.nb" || is_tenon_file(name) || !is_tenon_file(beside)) {
    return name;
  }
  print_warning(fmt::format("\"{}\" {}; running \"{}\" instead", name,
                            fs::exists(name, ignored) ? "is not Tenon's" : "does not exist",
                            beside.string()));
  return beside.string();
}

}  // namespace

Options source_options(const Flags& flags, const Placement& placement) {
  Options options = library_options(placement, 0);
  if (!flags.param_file.empty()) {
    options.set("params", flags.param_file);
  }
  return options;
}

OptimizedModel optimize(const Flags& flags, const Placement& placement) {
  if (flags.source.empty()) {
    return {.path = existing_model(flags.optimized_model_file)};
  }
  std::error_code ignored;
  const fs::path source = flags.source;
  const fs::path folder = fs::is_directory(source, ignored) ? source : source.parent_path();
  const bool is_named = !flags.optimized_model_file.empty();
  const std::string path = is_named ? flags.optimized_model_file : (folder / kDefaultName).string();

  const Format format = format_of(source);
  if (format == Format::Tenon && !is_named) {
    return {.path = flags.source};
  }

  const std::string loading =
      fmt::format("Load {}model from {}{}{}\n", format == Format::Paddle ? "paddle " : "",
                  flags.source, flags.param_file.empty() ? "" : " and ", flags.param_file);
  const bool replaces = is_tenon_file(path);
  std::string reason = obstacle(path, is_named);
  if (reason.empty()) {
    reason = save(flags, placement, path);
  }
  if (reason.empty()) {
    return {path, fmt::format("{}Save optimized model to {}\n", loading, path), replaces};
  }
  if (is_named) {
    fail("cannot save the optimized model as \"{}\": {}", path, reason);
  }
  return {"", fmt::format("{}Note: {} was not saved ({}), so the source model is timed\n", loading,
                          path, reason)};
}

}  // namespace tenon::tools::benchmark

#include "formats/paddle/weights.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include <protozero/exception.hpp>

#include "formats/paddle/desc_reader.hpp"
#include "formats/recognition.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

namespace fs = std::filesystem;

/// A file of tensors, one after another. Each has a version, its sequence offsets, another version,
/// a TensorDesc and its elements, but no name.
class Records {
 public:
  explicit Records(const std::string& path) : file_(map_file(path)), rest_(file_.view) {
    if (const std::optional<std::string> description = describe_placeholder(rest_)) {
      throw invalid("\"{}\" is {}", path, *description);
    }
    if (rest_.starts_with('\x80')) {
      throw invalid("\"{}\" is a training checkpoint; export the model with paddle.jit.save", path);
    }
  }

  bool is_finished() const { return rest_.empty(); }

  Weight next() {
    expect_version();
    for (auto levels = number<uint64_t>(); levels > 0; --levels) {
      take(number<uint64_t>());
    }
    expect_version();
    TensorDesc desc;
    try {
      desc = read_tensor_desc(take(number<uint32_t>()));
    } catch (const protozero::exception&) {
      throw invalid("its description is damaged");
    }
    const DType dtype = to_dtype(desc.type_code);
    const std::string_view elements =
        take(static_cast<uint64_t>(element_count(desc.extents)) * size_of(dtype));
    return {dtype, std::move(desc.extents), {elements, file_.owner}};
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) {
      throw invalid("the file ends too soon, so it is truncated or is another model's");
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T number() {
    T value = 0;
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  void expect_version() {
    if (number<uint32_t>() != 0) {
      throw invalid("it does not begin as a Paddle tensor does, so the file is damaged or foreign");
    }
  }

  SharedBytes file_;
  std::string_view rest_;
};

/// Quantization's passes declare their scales loosely, so only larger weights are held to it.
void check_declared(const Extents& extents, const Extents& declared) {
  if (declared.size() >= 2 && std::ranges::min(declared) >= 0 && extents != declared) {
    throw invalid("it is {}, but the model declares {}, so the file is another model's",
                  to_string(extents), to_string(declared));
  }
}

/// `names` are in the file's order.
void read_file(const std::string& path, const Names& names, Program& program) {
  Records records(path);
  for (const std::string& name : names) {
    try {
      Weight weight = records.next();
      check_declared(weight.extents, program.declared_weights.at(name));
      program.weights.emplace(name, std::move(weight));
    } catch (const Error& error) {
      throw in_context(fmt::format("the weight \"{}\" in \"{}\"", name, path), error);
    }
  }
  if (!records.is_finished()) {
    throw invalid("\"{}\" holds more than the {} expected weights, so it is another model's", path,
                  names.size());
  }
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

void read_separate_files(const fs::path& folder, const Names& names, Program& program) {
  for (const std::string& name : names) {
    const fs::path relative(name);
    if (relative.is_absolute() || std::ranges::count(relative, fs::path("..")) != 0) {
      throw invalid("the weight \"{}\" would be read from outside the model's folder", name);
    }
    read_file((folder / relative).string(), {name}, program);
  }
}

/// The combined file in `folder`, the folder itself if it has a file for each weight, or nothing.
fs::path find_weights(const fs::path& folder, const std::string& stem, const Names& names) {
  if (is_file(folder / (stem + ".pdiparams"))) {
    return folder / (stem + ".pdiparams");
  }
  for (const char* name : {"__params__", "params", "weights"}) {
    if (is_file(folder / name) && std::ranges::count(names, name) == 0) {
      return folder / name;
    }
  }
  if (std::ranges::any_of(names, [&](const std::string& name) { return is_file(folder / name); })) {
    return folder;
  }
  std::vector<fs::path> others;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const fs::path& path = entry->path();
    // One that is named after another model in the folder is that model's.
    const auto is_beside = [&](const char* suffix) {
      return !stem.empty() && is_file(fs::path(path).replace_extension(suffix));
    };
    if ((path.extension() == ".pdiparams" && !is_beside(".pdmodel") && !is_beside(".json") &&
         !path.filename().string().starts_with('.')) ||
        path.filename() == stem + ".pdparams") {
      others.push_back(path);
    }
  }
  return others.size() == 1 ? others.front() : fs::path();
}

}  // namespace

void load_weights(Program& program, const Whereabouts& where) {
  Names names;
  for (const auto& [name, extents] : program.declared_weights) {
    names.push_back(name);
  }
  if (names.empty()) {
    return;
  }
  const std::string stem = fs::path(where.path).stem().string();
  fs::path found = where.params;
  if (std::error_code ignored; fs::is_directory(found, ignored)) {
    for (const std::string& name : {stem, std::string()}) {
      if (const fs::path inside = find_weights(found, name, names); !inside.empty()) {
        found = inside;
        break;
      }
    }
  }
  for (const std::string& folder : where.folders) {
    found = found.empty() ? find_weights(folder.empty() ? "." : folder, stem, names) : found;
  }
  if (found.empty()) {
    throw invalid(
        "its {} weights were not found: looked for {}.pdiparams, __params__, params and a file for "
        "each, {}; name their file with the option `params` (--params; in benchmark_bin, "
        "--param_file)",
        names.size(), stem, where.folders.empty() ? "but no folder was given" : "in its folder");
  }
  if (std::error_code ignored; fs::is_directory(found, ignored)) {
    read_separate_files(found, names, program);
  } else {
    read_file(found.string(), names, program);
  }
}

}  // namespace tenon::core::paddle

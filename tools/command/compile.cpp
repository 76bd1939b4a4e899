#include <fmt/core.h>

#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/inputs.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

/// An input's file gives its size and nothing more.
std::vector<NamedShape> wanted_shapes(const Model& model, const Settings& settings) {
  if (settings.inputs.empty()) {
    return settings.shapes;
  }
  std::vector<NamedShape> shapes;
  for (const Input& input : gather_inputs(model, settings, MissingInputs::Generate)) {
    const std::span<const int64_t> extents = input.tensor.view().extents();
    shapes.push_back({input.name, Shape(extents.begin(), extents.end())});
  }
  return shapes;
}

std::string sizes_text(const Json& report) {
  std::string text;
  for (const Json& set : report["sizes"].items()) {
    std::vector<std::string> inputs;
    for (const Json& input : set.items()) {
      Shape shape;
      for (const Json& extent : input["shape"].items()) {
        shape.push_back(static_cast<int64_t>(extent.number()));
      }
      inputs.push_back(fmt::format("\"{}\" {}", input["name"].text(), shape_text(shape)));
    }
    text += inputs.empty() ? "" : fmt::format("Compiled for {}.\n", join(inputs));
  }
  if (report["only_saved_sizes"].is_true()) {
    text += "A rank in this model depends on sizes, so the file may refuse other sizes.\n";
  }
  return text;
}

std::string sections_text(const Json& report) {
  const std::vector<Json> sections = report["sections"].items();
  if (sections.empty()) {
    return "It holds the graph and its weights, and nothing for a particular backend.\n";
  }
  Table table({"backend", "device", ">packed weights", ">programs", ">size"});
  for (const Json& section : sections) {
    const Json fingerprint = section["fingerprint"];
    const std::string device = fingerprint["device"].text() + fingerprint["target"].text();
    table.add({section["backend"].text(),
               device.empty() ? "CPUs with features " + fingerprint["CPU features"].text() : device,
               std::to_string(section["packings"].count()),
               std::to_string(section["programs"].count()), bytes_text(section["bytes"].number())});
  }
  return "Beside the graph and its weights, which run on any backend, it holds:\n" + table.text();
}

}  // namespace

Outcome compile_command(const Settings& settings) {
  if (settings.compiled_file.empty()) {
    throw UsageError("name the file to write with -o FILE.tenon");
  }
  Options options = library_options(
      check_plugins_load(settings.placement, settings.probe_timeout_s), settings.verbosity);
  options.set("target", settings.target.value_or(""));
  show_progress("Loading the model...");
  const Model model(settings.model, options);

  const std::vector<NamedShape> shapes = wanted_shapes(model, settings);
  std::vector<TensorView> sizes;
  sizes.reserve(shapes.size());
  for (const auto& [name, shape] : shapes) {
    sizes.emplace_back(DType{}, shape, nullptr, name.empty() ? nullptr : name.c_str());
  }
  show_progress("Compiling...");
  const Json report = Json::parse(model.save(settings.compiled_file, sizes));
  return {
      fmt::format("Wrote {} ({}).\n{}{}", settings.compiled_file,
                  bytes_text(report["bytes"].number()), sizes_text(report), sections_text(report)),
      report.with({{"file", settings.compiled_file}})};
}

}  // namespace tenon::tools

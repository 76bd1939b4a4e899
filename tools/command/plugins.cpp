#include <algorithm>

#include <fmt/core.h>

#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

std::string device_text(size_t index, const Json& device) {
  const std::string driver = device["driver"].text();
  return fmt::format("  device {}  {}; {}; layout {}{}{}\n", index, device["name"].text(),
                     join(device["precisions"].texts()), device["layout"].text(),
                     device["finite_only"].is_true() ? "; no NaN or infinity" : "",
                     driver.empty() ? "" : "; driver " + driver);
}

std::string plugin_text(const Json& plugin) {
  const std::string name = plugin["name"].text();
  std::string text = plugin["usable"].is_true()
                         ? fmt::format("{} {}: usable, class {}\n", name, plugin["version"].text(),
                                       plugin["class"].text())
                         : fmt::format("{}: NOT usable: {}\n", name, plugin["reason"].text());
  text += fmt::format("  file      {}\n", plugin["path"].text());
  size_t index = 0;
  for (const Json& device : plugin["devices"].items()) {
    text += device_text(index++, device);
  }
  for (const Json& option : plugin["options"].items()) {
    text += fmt::format("  option    -O {}.{}={}\n            {}\n", name, option["key"].text(),
                        option["default"].text(), option["help"].text());
  }
  return text + "\n";
}

std::vector<std::string> find_lacks(const std::vector<Json>& plugins,
                                    const std::vector<std::string>& folders) {
  const auto has_usable = [&](std::string_view ending) {
    return std::ranges::any_of(plugins, [&](const Json& plugin) {
      return plugin["usable"].is_true() && plugin["name"].text().ends_with(ending);
    });
  };
  const bool has_reference = has_usable("reference");
  std::vector<std::string> lacks;
  if (!has_usable("_cpu")) {
    lacks.push_back(fmt::format("no usable CPU plugin (libtenon_*_cpu.so) is in {}{}",
                                join(folders, " or "),
                                has_reference ? ", so models run slowly, on reference" : ""));
  }
  if (!has_reference) {
    lacks.emplace_back(
        "the reference plugin (libtenon_reference.so) is missing or unusable, so models whose "
        "operators the other plugins decline cannot run");
  }
  return lacks;
}

}  // namespace

Outcome plugins_command(const Settings& settings) {
  const Options options = library_options(settings.placement, settings.verbosity);
  const Json found = find_plugins(options);
  std::vector<Json> plugins;
  std::string text;
  for (const Json& entry : found["plugins"].items()) {
    plugins.push_back(probe_plugin(options, entry, settings.probe_timeout_s));
    text += plugin_text(plugins.back());
  }

  const std::vector<std::string> folders = found["folders"].texts();
  text += fmt::format("Looked in:\n  {}\n", join(folders, "\n  "));
  text += "To look elsewhere too, use --plugin-dir or TENON_PLUGIN_PATH.\n";
  const std::vector<std::string> warnings = find_lacks(plugins, folders);
  for (const std::string& warning : warnings) {
    print_warning(warning);
  }
  return {text, found.with({{"plugins", plugins}, {"warnings", warnings}})};
}

}  // namespace tenon::tools

#include "tools/command/backends.hpp"

#include <filesystem>

#include "tools/command/child_process.hpp"
#include "tools/command/console.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

Json unusable(const Json& found, const std::string& reason) {
  const std::vector<Json> none;
  return found.with({{"usable", false}, {"reason", reason}, {"devices", none}, {"options", none}});
}

Json open_plugin(const Options& options, const Json& found) {
  try {
    const Json report = Json::parse(list_plugins(options, found["name"].text().c_str()));
    for (const Json& plugin : report["plugins"].items()) {
      if (plugin["path"].text() == found["path"].text()) {
        return plugin;
      }
    }
    return unusable(found, "a plugin of the same name in an earlier folder hides it");
  } catch (const std::exception& error) {
    return unusable(found, error.what());
  }
}

/// CPU plugins are every placement's fallback, and only opening another shows its class.
bool may_select(std::string backends, const std::string& plugin) {
  std::erase(backends, ' ');
  const auto lists = [list = "," + backends + ","](const std::string& name) {
    return list.find("," + name + ",") != std::string::npos;
  };
  return plugin.ends_with("_cpu") || lists(plugin) || lists("gpu") || lists("npu");
}

}  // namespace

OptionValues option_values(const Placement& placement) {
  OptionValues values{{"backend", placement.backend},
                      {"device", std::to_string(placement.device)},
                      {"strict", placement.strict ? "true" : "false"},
                      {"measure", placement.measures ? "true" : "false"},
                      {"precision", placement.precision},
                      {"threads", std::to_string(placement.threads)},
                      {"power", placement.power},
                      {"cache", placement.uses_cache ? "true" : "false"}};
  if (placement.cache_dir) {
    values.emplace_back("cache_dir", *placement.cache_dir);
  }
  for (const std::string& folder : placement.plugin_dirs) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(folder, ignored)) {
      fail("--plugin-dir \"{}\" is not a folder; name the one that holds libtenon_NAME.so", folder);
    }
    values.emplace_back("plugin_dir", folder);
  }
  for (const std::string& pass : placement.disabled_passes) {
    values.emplace_back("disable", pass);
  }
  values.insert(values.end(), placement.plugin_options.begin(), placement.plugin_options.end());
  return values;
}

uint32_t log_level(int verbosity) {
  const uint32_t verbose_level = verbosity > 1 ? TENON_LOG_DEBUG : TENON_LOG_INFO;
  return verbosity > 0 ? verbose_level : uint32_t{TENON_LOG_WARNING};
}

Options library_options(const Placement& placement, int verbosity) {
  Options options;
  options.set_log(log_level(verbosity), print_log);
  options.set_progress(show_task_progress);
  for (const auto& [key, value] : option_values(placement)) {
    options.set(key, value);
  }
  return options;
}

Json find_plugins(const Options& options) {
  return Json::parse(list_plugins(options, nullptr, false));
}

Json probe_plugin(const Options& options, const Json& found, double timeout_s) {
  const ChildResult result =
      call_in_child([&] { return open_plugin(options, found).dump(); }, timeout_s);
  if (!result.failure.empty()) {
    return unusable(found, result.failure + " while loading").with({{"crashed", true}});
  }
  return Json::parse(result.output).with({{"crashed", false}});
}

void check_plugins_load(const Options& options, const std::string& backends, double timeout_s) {
  for (const Json& found : find_plugins(options)["plugins"].items()) {
    if (!may_select(backends, found["name"].text())) {
      continue;
    }
    const Json plugin = probe_plugin(options, found, timeout_s);
    if (plugin["crashed"].is_true()) {
      fail("the plugin \"{}\" {}; replace or remove {}", plugin["name"].text(),
           plugin["reason"].text(), plugin["path"].text());
    }
  }
}

}  // namespace tenon::tools

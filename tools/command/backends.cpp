#include "tools/command/backends.hpp"

#include <filesystem>

#include "tools/command/child_process.hpp"
#include "tools/command/console.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

Json unusable(const Json& found, const std::string& reason) {
  const std::vector<Json> none;
  return found.with({{"usable", false},
                     {"reason", reason},
                     {"version", Json()},
                     {"class", Json()},
                     {"devices", none},
                     {"options", none}});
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
bool may_open_here(const std::string& backends, bool isolates, const std::string& plugin) {
  const auto lists = [list = "," + backends + ","](const std::string& name) {
    return list.find("," + name + ",") != std::string::npos;
  };
  const bool is_cpu = plugin.ends_with("_cpu");
  const bool is_listed =
      lists(plugin) || backends == "auto" || (is_cpu ? lists("cpu") : lists("gpu") || lists("npu"));
  return is_listed ? !isolates : is_cpu;
}

}  // namespace

OptionValues option_values(const Placement& placement) {
  OptionValues values{{"backend", placement.backend},
                      {"device", std::to_string(placement.device)},
                      {"strict", placement.strict ? "true" : "false"},
                      {"measure", placement.measures ? "true" : "false"},
                      {"isolate", placement.isolate},
                      {"new_sizes", placement.new_sizes},
                      {"precision", placement.precision},
                      {"threads", std::to_string(placement.threads)},
                      {"power", placement.power},
                      {"params", placement.params},
                      {"cache", placement.uses_cache ? "true" : "false"}};
  if (placement.isolation_timeout_s) {
    values.emplace_back("isolate_timeout", fmt::format("{:f}", *placement.isolation_timeout_s));
  }
  if (placement.memory_limit) {
    values.emplace_back("memory_limit", *placement.memory_limit);
  }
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

Options library_options(const OptionValues& values, int verbosity) {
  Options options;
  options.set_log(log_level(verbosity), print_log);
  options.set_progress(show_task_progress);
  for (const auto& [key, value] : values) {
    options.set(key, value);
  }
  return options;
}

Options library_options(const Placement& placement, int verbosity) {
  return library_options(option_values(placement), verbosity);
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

OptionValues check_plugins_load(const Placement& placement, double timeout_s) {
  OptionValues values = option_values(placement);
  Options options = library_options(values, 0);
  options.set("isolate", "false");
  std::string backends = placement.backend;
  std::erase(backends, ' ');
  for (const Json& found : find_plugins(options)["plugins"].items()) {
    const std::string name = found["name"].text();
    if (!may_open_here(backends, placement.isolate == "true", name)) {
      continue;
    }
    const Json plugin = probe_plugin(options, found, timeout_s);
    if (!plugin["crashed"].is_true()) {
      continue;
    }
    const std::string problem = fmt::format("the plugin \"{}\" {}; replace or remove {}", name,
                                            plugin["reason"].text(), plugin["path"].text());
    if (backends != "auto" || name == "reference") {
      fail("{}", problem);
    }
    print_warning(problem + "; auto leaves it out");
    values.emplace_back("exclude", name);
  }
  return values;
}

}  // namespace tenon::tools

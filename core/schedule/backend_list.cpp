#include "schedule/backend_list.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cache/disk_cache.hpp"
#include "graph/errors.hpp"
#include "loader/catalog.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {
namespace {

constexpr std::string_view kReference = "reference";

void check_settings(const Options& options, const Catalog& catalog) {
  for (const auto& [name, settings] : options.settings) {
    const Plugin plugin(catalog.find(name));
    for (const auto& [key, value] : settings) {
      if (std::ranges::count(plugin.options(), key, &tenon_option::key) == 0) {
        const std::string known =
            join(plugin.options(), ", ", [](const tenon_option& option) { return option.key; });
        throw invalid("the plugin {} has no option \"{}\" (it has: {})", name, key,
                      known.empty() ? "none" : known);
      }
    }
  }
}

class Opener {
 public:
  Opener(BackendList& list, const Options& options, const Log& log)
      : list_(list),
        options_(options),
        log_(log),
        catalog_(options.offered_plugins, options.plugin_folders) {
    for (const PluginLocation& location : catalog_.plugins()) {
      log.write(TENON_LOG_DEBUG, fmt::format("found {} {}", location.name, location.path));
    }
    check_settings(options, catalog_);
  }

  /// Opens what one entry of the backend list stands for.
  void add(const std::string& name, bool is_requested) {
    if (!seen_.insert(name).second) {
      return;
    }
    if (name == "auto") {
      add_contenders();
      return;
    }
    std::vector<std::string> reasons;
    const bool is_class = name == "cpu" || name == "gpu" || name == "npu";
    if (is_class ? add_class(name, is_requested, reasons)
                 : add_plugin(Plugin(catalog_.find(name)), is_requested, reasons)) {
      return;
    }
    const std::string problem =
        reasons.empty()
            ? fmt::format("there is no {} plugin{} in {}", name,
                          name == "cpu" ? " (libtenon_*_cpu.so)" : "",
                          join(catalog_.folders(), ", "))
            : fmt::format("the backend {} is not usable ({})", name, join(reasons, "; "));
    if ((is_requested && options_.strict) || name == kReference) {
      throw unsupported("{}", problem);
    }
    list_.warnings.push_back(problem + (name == "cpu"
                                            ? "; the slow reference plugin takes its place"
                                            : "; running without it"));
  }

 private:
  /// `auto` alone chooses among all usable plugins. Nobody asked for any one of them, so it is no
  /// warning if one is unusable.
  void add_contenders() {
    if (!is_unnamed()) {
      return;
    }
    std::vector<std::string> reasons;
    add_class("npu", true, reasons);
    add_class("gpu", true, reasons);
    for (const std::string& reason : reasons) {
      log_.write(TENON_LOG_INFO, "auto leaves out " + reason);
    }
    add("cpu", true);
  }

  /// A CPU plugin is known by its name, so that the default opens no other library.
  bool add_class(const std::string& name, bool is_requested, std::vector<std::string>& reasons) {
    bool has_any = false;
    for (const PluginLocation& location : catalog_.plugins()) {
      if (location.name == kReference || location.name.ends_with("_cpu") != (name == "cpu")) {
        continue;
      }
      std::optional<Plugin> plugin;
      try {
        plugin.emplace(location);
      } catch (const Error& error) {
        reasons.emplace_back(error.what());
        continue;
      }
      if (class_name(plugin->table().device_class) == name) {
        has_any |= add_plugin(*plugin, is_requested, reasons);
      }
    }
    return has_any;
  }

  bool add_plugin(const Plugin& plugin, bool is_requested, std::vector<std::string>& reasons) {
    const auto is_this = [&](const ListedBackend& e) { return e.backend->name() == plugin.name(); };
    if (std::ranges::any_of(list_.entries, is_this)) {
      return true;
    }
    try {
      std::shared_ptr<Backend> backend = open(plugin, is_requested);
      log_.write(TENON_LOG_INFO,
                 fmt::format("opened {} on {}", plugin.name(), backend->device().name));
      list_.entries.emplace_back(std::move(backend), is_requested);
      return true;
    } catch (const Error& error) {
      if (error.status() == TENON_INVALID) {
        throw in_context("cannot open " + plugin.name(), error);
      }
      reasons.push_back(fmt::format("{}: {}", plugin.name(), error.what()));
      return false;
    }
  }

  std::shared_ptr<Backend> open(const Plugin& plugin, bool is_requested) {
    BackendConfig config;
    config.processor = {list_.power.threads, this_cpu_with(list_.power.caches)};
    config.disk_cache = list_.disk_cache;
    config.device = is_requested ? options_.device : 0;
    const std::vector<Device> devices = plugin.devices(log_);
    if (config.device >= devices.size()) {
      throw invalid("there is no device {}; the last is {}", config.device, devices.size() - 1);
    }
    config.precisions = permitted_precisions(plugin, devices[config.device], is_requested);

    const bool can_cross_compile = (plugin.table().capabilities & TENON_CAN_CROSS_COMPILE) != 0;
    if (is_requested && can_cross_compile && !options_.target.empty()) {
      config.target = options_.target.c_str();
    }

    const auto settings = options_.settings.find(plugin.name());
    for (const tenon_option& option : plugin.options()) {
      const bool is_set =
          settings != options_.settings.end() && settings->second.contains(option.key);
      config.settings.push_back(
          {option.key, is_set ? settings->second.at(option.key).c_str() : option.default_value});
    }
    return std::make_shared<Backend>(plugin, devices[config.device], config, log_);
  }

  uint32_t permitted_precisions(const Plugin& plugin, const Device& device, bool is_requested) {
    constexpr uint32_t kBoth = TENON_PRECISION_FP32 | TENON_PRECISION_FP16;
    if (options_.precision == Precision::Fp16) {
      return kBoth;
    }
    if ((device.precisions & kBoth) != TENON_PRECISION_FP16) {
      return TENON_PRECISION_FP32;
    }
    if (options_.precision == Precision::Fp32 || !is_requested || is_unnamed()) {
      throw unsupported("its device has only fp16, and the precision is fp32");
    }
    list_.warnings.push_back(plugin.name() + " computes in fp16, since its device has no fp32");
    return kBoth;
  }

  /// Whether `auto` alone stands for the plugins.
  bool is_unnamed() const { return options_.places_by_cost() && options_.backends.size() == 1; }

  BackendList& list_;
  const Options& options_;
  const Log& log_;
  Catalog catalog_;
  std::set<std::string> seen_;
};

}  // namespace

BackendList::BackendList(const Options& options, const Log& log)
    : machine(read_machine(options.system_root, available_threads())),
      power(plan_power(machine, options.power, options.threads)),
      warnings(power.warnings) {
  log.write(TENON_LOG_INFO,
            fmt::format("power mode {}; threads: {}; cores: {}", name_of(power.mode), power.threads,
                        spell_cores(power.cores)));
  if (options.cache.is_enabled && !options.cache.folder.empty()) {
    disk_cache = std::make_shared<DiskCache>(options.cache, log);
    log.write(TENON_LOG_DEBUG, "the cache is in " + options.cache.folder);
  }
  Opener opener(*this, options, log);
  for (const std::string& name : options.backends) {
    opener.add(name, true);
  }
  // `reference` takes every node, so nothing after it would get any.
  if (std::ranges::count(options.backends, kReference) == 0) {
    opener.add("cpu", false);
    opener.add(std::string(kReference), false);
  }
}

// A backend may outlive its model, but must not keep the model's file mapped.
BackendList::~BackendList() {
  for (const ListedBackend& entry : entries) {
    entry.backend->use_cache(nullptr);
  }
}

Backend& BackendList::reference() const {
  return *std::ranges::find(entries, kReference, [](const ListedBackend& entry) {
            return entry.backend->name();
          })->backend;
}

}  // namespace tenon::core

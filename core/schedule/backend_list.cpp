#include "schedule/backend_list.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "cache/disk_cache.hpp"
#include "graph/errors.hpp"
#include "isolation/helper_process.hpp"
#include "loader/catalog.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {
namespace {

constexpr std::string_view kReference = "reference";

/// A plugin asks for isolation on account of its compiler, which may be silent for minutes.
constexpr double kCompilersTimeoutS = 600;

bool is_own_reference(const ListedBackend& entry) {
  return entry.backend->name() == kReference && !entry.backend->is_isolated();
}

/// Whether the app wants a plugin in a helper process. The fallbacks go there only if
/// they are listed, and no other plugin is opened unless it is.
bool should_isolate(const Options& options, const std::string& plugin) {
  const auto lists = [&](std::string_view name) {
    return std::ranges::count(options.backends, name) != 0;
  };
  if (!options.isolation.is_enabled) {
    return false;
  }
  if (plugin.ends_with("_cpu")) {
    return lists(plugin) || lists("cpu") || options.backends == std::vector<std::string>{"auto"};
  }
  return plugin != kReference || lists(plugin);
}

bool wants_isolation(const Plugin& plugin) {
  return (plugin.table().capabilities & TENON_WANTS_ISOLATION) != 0;
}

void check_settings(const Plugin& plugin, const std::map<std::string, std::string>& settings) {
  for (const auto& [key, value] : settings) {
    if (std::ranges::count(plugin.options(), key, &tenon_option::key) == 0) {
      const std::string known =
          join(plugin.options(), ", ", [](const tenon_option& option) { return option.key; });
      throw invalid("the plugin {} has no option \"{}\" (it has: {})", plugin.name(), key,
                    known.empty() ? "none" : known);
    }
  }
}

class Opener {
 public:
  Opener(BackendList& list, const Options& options, const Log& log)
      : list_(list),
        options_(options),
        log_(log),
        isolation_(options.isolation),
        catalog_(options.offered_plugins, options.plugin_folders) {
    for (const PluginLocation& location : catalog_.plugins()) {
      log.write(TENON_LOG_DEBUG, fmt::format("found {} {}", location.name, location.path));
    }
    if (options.isolation.is_enabled) {
      isolation_.helper = find_helper(isolation_.helper, catalog_.folders());
    }
    for (const auto& [name, settings] : options.settings) {
      std::vector<std::string> reasons;
      if (const std::optional<Plugin> plugin = load(catalog_.find(name), reasons)) {
        check_settings(*plugin, settings);
      }
    }
  }

  /// A crash is news even where another plugin of the class took its place.
  void warn_of_losses() {
    for (const std::string& loss : losses_) {
      const auto tells = [&](const std::string& text) { return text.find(loss) != text.npos; };
      if (std::ranges::none_of(list_.warnings, tells)) {
        list_.warnings.push_back(
            fmt::format("a plugin is not usable ({}); running without it", loss));
      }
    }
  }

  /// The core needs a `reference` in its own process, even if a listed one is isolated.
  void add_own_reference() {
    if (std::ranges::none_of(list_.entries, is_own_reference)) {
      const Plugin plugin(catalog_.find(kReference));
      list_.entries.emplace_back(open(plugin, false), false);
    }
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
                 : add_named(name, is_requested, reasons)) {
      return;
    }
    const std::string problem =
        reasons.empty()
            ? fmt::format("there is no {} plugin{} in {}", name,
                          name == "cpu" ? " (libtenon_*_cpu.so)" : "",
                          join(catalog_.folders(), ", "))
            : fmt::format("the backend {} is not usable ({})", name, join(reasons, "; "));
    if ((is_requested && options_.strict) ||
        (name == kReference && !should_isolate(options_, name))) {
      throw unsupported("{}", problem);
    }
    list_.warnings.push_back(problem + (name == "cpu"
                                            ? "; the slow reference plugin takes its place"
                                            : "; running without it"));
  }

 private:
  /// `auto` alone chooses among all usable plugins. Nobody asked for any one of them, so it is no
  /// warning if one has no device.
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

  /// Nothing, and a reason, if its helper ends or hangs. An isolated plugin is tried only once.
  std::optional<Plugin> load(const PluginLocation& location, std::vector<std::string>& reasons) {
    if (!should_isolate(options_, location.name) || location.entry != nullptr) {
      return Plugin(location);
    }
    const auto [entry, is_new] = isolated_.try_emplace(location.name);
    if (is_new) {
      try {
        entry->second = Plugin(location, isolation_, log_);
      } catch (const Error& error) {
        if (error.status() != TENON_DEVICE_LOST) {
          isolated_.erase(entry);
          throw;
        }
        entry->second = note_failure(location.name, error);
      }
    }
    if (const auto* reason = std::get_if<std::string>(&entry->second)) {
      reasons.push_back(*reason);
      return std::nullopt;
    }
    return std::get<Plugin>(entry->second);
  }

  /// Returns the reason why a plugin is not usable.
  std::string note_failure(const std::string& plugin, const Error& error) {
    std::string reason = fmt::format("{}: {}", plugin, error.what());
    if (error.status() == TENON_DEVICE_LOST) {
      losses_.insert(reason);
    }
    return reason;
  }

  bool add_named(const std::string& name, bool is_requested, std::vector<std::string>& reasons) {
    const std::optional<Plugin> plugin = load(catalog_.find(name), reasons);
    return plugin && add_plugin(*plugin, is_requested, reasons);
  }

  /// A CPU plugin is known by its name, so that the default opens no other library.
  bool add_class(const std::string& name, bool is_requested, std::vector<std::string>& reasons) {
    std::vector<Plugin> members;
    for (const PluginLocation& location : catalog_.plugins()) {
      if (location.name == kReference || location.name.ends_with("_cpu") != (name == "cpu") ||
          options_.excluded_plugins.contains(location.name)) {
        continue;
      }
      std::optional<Plugin> plugin;
      try {
        plugin = load(location, reasons);
      } catch (const Error& error) {
        reasons.emplace_back(error.what());
      }
      if (plugin && class_name(plugin->table().device_class) == name) {
        members.push_back(std::move(*plugin));
      }
    }
    // GPU plugins are ways to the same device, so only `auto` has a use for more than one.
    const bool takes_one = name == "gpu" && !options_.places_by_cost() && members.size() > 1;
    if (takes_one) {
      std::ranges::stable_partition(members, [&](const Plugin& each) { return may_be_gpu(each); });
    }
    bool has_any = false;
    for (const Plugin& plugin : members) {
      has_any = (has_any && takes_one) || add_plugin(plugin, is_requested, reasons) || has_any;
    }
    return has_any;
  }

  /// False if the chosen device is known to be something else, such as a CPU. A plugin that fails
  /// here fails again when it is opened, which notes the reason.
  bool may_be_gpu(const Plugin& plugin) const {
    try {
      const std::vector<Device> devices = plugin.devices(log_);
      return options_.device < devices.size() &&
             devices[options_.device].device_class == TENON_CLASS_GPU;
    } catch (const Error&) {
      return true;
    }
  }

  bool add_plugin(const Plugin& plugin, bool is_requested, std::vector<std::string>& reasons) {
    const auto is_this = [&](const ListedBackend& e) { return e.backend->name() == plugin.name(); };
    if (std::ranges::any_of(list_.entries, is_this)) {
      return true;
    }
    if (should_isolate(options_, plugin.name()) && plugin.isolated() == nullptr) {
      throw invalid(
          "the plugin {} cannot be isolated, since it is registered by its entry point; offer its "
          "library instead, or turn isolation off",
          plugin.name());
    }
    try {
      list_.entries.emplace_back(open(isolate_on_request(plugin), is_requested), is_requested);
      return true;
    } catch (const Error& error) {
      if (error.status() == TENON_INVALID) {
        throw in_context("cannot open " + plugin.name(), error);
      }
      reasons.push_back(note_failure(plugin.name(), error));
      return false;
    }
  }

  /// Loading such a plugin is harmless, since it opens its driver only when it lists its devices.
  Plugin isolate_on_request(const Plugin& plugin) {
    if (!wants_isolation(plugin) || plugin.isolated() != nullptr || !isolation_.is_on_request ||
        catalog_.find(plugin.name()).entry != nullptr) {
      return plugin;
    }
    IsolationOptions isolation = isolation_;
    isolation.timeout_s = isolation.timeout_s > 0 ? isolation.timeout_s : kCompilersTimeoutS;
    try {
      isolation.helper = find_helper(isolation.helper, catalog_.folders());
    } catch (const Error& error) {
      if (!isolation.helper.empty()) {
        throw;
      }
      list_.warnings.push_back(
          fmt::format("{} runs in this process, though it asks to be isolated: {}", plugin.name(),
                      error.what()));
      return plugin;
    }
    return {catalog_.find(plugin.name()), isolation, log_};
  }

  std::shared_ptr<Backend> open(const Plugin& plugin, bool is_requested) {
    BackendConfig config;
    config.processor = {list_.power.threads, this_cpu_with(list_.power.caches)};
    config.disk_cache = list_.disk_cache;
    config.binding = list_.power.binding();
    const auto cores = static_cast<double>(list_.power.cores.count());
    config.budget = list_.budget;
    config.usable_cores =
        static_cast<uint32_t>(std::min(cores, list_.machine.quota.value_or(cores)));
    const std::vector<Device> devices = plugin.devices(log_);
    config.device = is_requested ? choose_device(plugin, devices.size()) : 0;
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
    auto backend = std::make_shared<Backend>(plugin, devices[config.device], config, log_);
    const std::string where =
        backend->is_isolated() ? fmt::format(", in helper process {}", backend->helper_id()) : "";
    log_.write(TENON_LOG_INFO,
               fmt::format("opened {} on {}{}", plugin.name(), backend->device().name, where));
    return backend;
  }

  /// Beside other backends, the option is not meant for a CPU.
  uint32_t choose_device(const Plugin& plugin, size_t count) const {
    if (options_.device < count) {
      return options_.device;
    }
    const bool has_company = options_.backends.size() > 1 || options_.places_by_cost();
    if (has_company && plugin.table().device_class == TENON_CLASS_CPU) {
      return 0;
    }
    throw Error(is_unnamed() ? TENON_UNSUPPORTED : TENON_INVALID,
                fmt::format("there is no device {}; the last is {}", options_.device, count - 1));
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
  IsolationOptions isolation_;
  Catalog catalog_;
  std::map<std::string, std::variant<std::string, Plugin>> isolated_;  ///< Or why it was lost.
  std::set<std::string> losses_;  ///< The reasons that tell of a lost helper or device.
  std::set<std::string> seen_;
};

}  // namespace

BackendList::BackendList(const Options& options, const Log& log)
    : machine(read_machine(options.system_root, available_threads())),
      power(plan_power(machine, options.power, options.threads)),
      budget(std::make_shared<MemoryBudget>(options.memory_limit)),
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
  opener.add_own_reference();
  opener.warn_of_losses();
}

// A backend may outlive its model, but must not keep the model's file mapped.
BackendList::~BackendList() {
  for (const ListedBackend& entry : entries) {
    entry.backend->use_cache(nullptr);
  }
}

Backend& BackendList::reference() const {
  return *std::ranges::find_if(entries, is_own_reference)->backend;
}

}  // namespace tenon::core

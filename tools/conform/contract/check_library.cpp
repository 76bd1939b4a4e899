// The plugin as a whole: its library and its table.
#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <string_view>
#include <thread>

#include <dirent.h>

#include "checks.hpp"
#include "exports.hpp"
#include "graph/errors.hpp"

namespace tenon::conform::contract {
namespace {

struct Resource {
  const char* name;
  const char* folder;
};

constexpr std::array kResources{Resource{"threads", "/proc/self/task"},
                                Resource{"descriptors", "/proc/self/fd"}};
constexpr int kCycles = 4;

int count_entries(const char* path) {
  int count = 0;
  if (DIR* folder = opendir(path)) {
    while (readdir(folder) != nullptr) {
      ++count;
    }
    closedir(folder);
  }
  return count;
}

/// A thread is still listed for a moment after it has been joined.
int count_settled(const Resource& resource, int expected) {
  for (int wait = 0; wait < 20 && count_entries(resource.folder) > expected; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return count_entries(resource.folder);
}

void load_and_unload(Trial& trial) {
  Setup& setup = trial.setup();
  {
    std::unique_ptr<Opened> first = setup.open();
    const std::unique_ptr<Opened> second = setup.open();
    trial.undergo({"on the first of two backends", first.get(), setup.usual_conditions()});
    first.reset();
    trial.undergo({"after another backend was closed", second.get(), setup.usual_conditions()});
  }
  setup.unload();
}

template <typename... Args>
void demand(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!holds) {
    throw fault("bad-table", format, args...);
  }
}

bool has_text(const char* text) {
  return text != nullptr && *text != '\0';
}

bool is_class(uint32_t device_class) {
  return device_class >= TENON_CLASS_CPU && device_class <= TENON_CLASS_NPU;
}

void check_names(const core::Plugin& plugin) {
  const tenon_plugin& table = plugin.table();
  const std::string& name = plugin.name();
  demand(name == table.name, "its table names it \"{}\", but its file \"{}\"", table.name, name);
  demand(has_text(table.version) && has_text(table.build), "its table lacks its version or build");
  demand(is_class(table.device_class), "its device_class is {}, which is no TENON_CLASS_*",
         table.device_class);
  demand(name.ends_with("_cpu") == (table.device_class == TENON_CLASS_CPU) || name == "reference",
         "a name must end in \"_cpu\" if and only if the class is TENON_CLASS_CPU, but \"{}\" is "
         "of the class {}",
         name, core::class_name(table.device_class));
  demand((table.capabilities & TENON_CAN_CROSS_COMPILE) == 0 || table.export_program != nullptr,
         "it has TENON_CAN_CROSS_COMPILE, but no export_program");
  demand((table.capabilities & TENON_CAN_SHARE_BUFFERS) == 0 || table.create_buffer != nullptr,
         "it has TENON_CAN_SHARE_BUFFERS, but no create_buffer");
  std::set<std::string_view> keys;
  for (const tenon_option& option : plugin.options()) {
    const std::string_view key = option.key;
    demand(!key.empty() && key.find('=') == std::string_view::npos,
           "the option \"{}\" cannot be written as PLUGIN.KEY=VALUE", key);
    demand(keys.insert(key).second, "it declares the option \"{}\" twice", key);
    demand(has_text(option.help), "the option \"{}\" has no help", key);
  }
}

void check_device(const core::Device& device) {
  demand(!device.name.empty(), "its device has no name");
  demand(is_class(device.device_class), "its device's class is {}, which is no TENON_CLASS_*",
         device.device_class);
  demand(device.layout <= TENON_LAYOUT_CHANNELS_LAST,
         "its device's layout is {}, which is no TENON_LAYOUT_*", device.layout);
  demand(device.precisions != 0, "its device declares no precision");
}

}  // namespace

void check_unload(Trial& trial) {
  // A driver may stay loaded, with its threads and files. Only what grows every time is a leak.
  load_and_unload(trial);
  std::array<int, kResources.size()> counts{};
  std::array<int, kResources.size()> rises{};
  std::ranges::transform(kResources, counts.begin(),
                         [](const Resource& each) { return count_entries(each.folder); });
  for (int cycle = 0; cycle < kCycles; ++cycle) {
    load_and_unload(trial);
    for (size_t i = 0; i < kResources.size(); ++i) {
      const int count = count_settled(kResources[i], counts[i]);
      rises[i] += count > counts[i] ? 1 : 0;
      counts[i] = count;
      if (rises[i] == kCycles) {
        throw fault("leak", "the process has more {} each time that it is opened and closed",
                    kResources[i].name);
      }
    }
  }
}

void check_table(Trial& trial) {
  check_names(trial.setup().plugin());
  check_device(trial.setup().device());
  if (const std::string& path = trial.setup().candidate().location.path; !path.empty()) {
    std::vector<std::string> others = exported_symbols(path);
    std::erase(others, "tenon_plugin_entry");
    if (!others.empty()) {
      throw fault("extra-symbols",
                  "it exports {} beside tenon_plugin_entry, {} in all; build it with "
                  "tenon_add_plugin, or link it with the SDK's plugin.map",
                  others.front(), others.size());
    }
  }
  // Passing must still mean that the plugin computed something.
  check_results(trial);
}

}  // namespace tenon::conform::contract

#include "loader/plugin.hpp"

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "isolation/isolated_plugin.hpp"
#include "loader/host_call.hpp"
#include "loader/library.hpp"

namespace tenon::core {
namespace {

bool all_or_none(std::initializer_list<bool> present) {
  return std::ranges::min(present) == std::ranges::max(present);
}

template <typename... Pointers>
bool all_present(Pointers... pointers) {
  return ((pointers != nullptr) && ...);
}

template <typename... Pointers>
bool is_whole_group(Pointers... pointers) {
  return all_or_none({(pointers != nullptr)...});
}

tenon_plugin read_table(const tenon_plugin* offered) {
  if (offered == nullptr || offered->size < offsetof(tenon_plugin, name)) {
    throw invalid("its entry point returned no table");
  }
  if (offered->abi_major != TENON_ABI_MAJOR) {
    throw invalid(
        "it was built for plugin ABI {}.{}, but this Tenon has ABI {}.{}; get a build of "
        "the plugin for major version {}",
        offered->abi_major, offered->abi_minor, TENON_ABI_MAJOR, TENON_ABI_MINOR, TENON_ABI_MAJOR);
  }
  const tenon_plugin table = read_versioned(offered);
  if (!all_present(table.name, table.list_devices, table.open, table.close, table.supports,
                   table.compile, table.run, table.destroy_program)) {
    throw invalid("its table lacks its name or a required call");
  }
  if (!is_whole_group(table.create_runner, table.destroy_runner) ||
      !is_whole_group(table.create_buffer, table.destroy_buffer, table.write_buffer,
                      table.read_buffer) ||
      !is_whole_group(table.submit, table.finish) ||
      !is_whole_group(table.export_program, table.import_program)) {
    throw invalid("its table has only part of a group of optional calls");
  }
  const auto is_whole = [](const tenon_option& option) {
    return all_present(option.key, option.default_value, option.help);
  };
  if (table.option_count != 0 &&
      (table.options == nullptr ||
       !std::all_of(table.options, table.options + table.option_count, is_whole))) {
    throw invalid("an option lacks its key, default or help");
  }
  return table;
}

}  // namespace

Plugin::Plugin(const PluginLocation& location) : name_(location.name) {
  try {
    tenon_plugin_entry_function entry = location.entry;
    if (entry == nullptr) {
      Library library = load_library(location.path);
      library_ = std::move(library.handle);
      entry = library.entry;
    }
    table_ = read_table(entry());
    if (name_.empty()) {
      name_ = table_.name;
    }
  } catch (const Error& error) {
    const std::string what = location.path.empty() ? "the registered plugin" : location.path;
    throw in_context(what + " is not a usable plugin", error);
  }
}

Plugin::Plugin(const PluginLocation& location, const IsolationOptions& isolation, const Log& log)
    : isolated_(std::make_shared<const IsolatedPlugin>(location, isolation, log)),
      name_(location.name.empty() ? isolated_->table().name : location.name),
      table_(isolated_->table()) {}

std::vector<Device> Plugin::devices(const Log& log) const {
  if (isolated_) {
    return isolated_->devices();
  }
  std::vector<Device> devices;
  const auto add = [](void* context, const tenon_device* offered) noexcept {
    const tenon_device device = read_versioned(offered);
    static_cast<std::vector<Device>*>(context)->push_back(
        {device.name != nullptr ? device.name : "", device.driver != nullptr ? device.driver : "",
         device.device_class, device.layout, device.precisions, device.traits});
  };
  const HostCall call(log, name_, {});
  call.check(table_.list_devices(call.table(), add, &devices));
  if (devices.empty()) {
    throw unsupported("it found no device");
  }
  return devices;
}

std::string_view class_name(uint32_t device_class) {
  switch (device_class) {
    case TENON_CLASS_CPU:
      return "cpu";
    case TENON_CLASS_GPU:
      return "gpu";
    case TENON_CLASS_NPU:
      return "npu";
    default:
      return "other";
  }
}

}  // namespace tenon::core

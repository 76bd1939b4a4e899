#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/plugin.h>

#include "isolation/isolation_options.hpp"
#include "loader/log.hpp"

namespace tenon::core {

class IsolatedPlugin;

/// Where a plugin can be had: a library, or an entry point that the app registered.
struct PluginLocation {
  std::string name;
  std::string path;
  tenon_plugin_entry_function entry = nullptr;
};

struct Device {
  std::string name;
  std::string driver;
  uint32_t device_class;
  uint32_t layout;
  uint32_t precisions;
  uint64_t traits = 0;
};

/// A loaded plugin whose table has been checked. Copies keep its library loaded.
class Plugin {
 public:
  /// Throws, with the cause, for anything that is not a plugin of this ABI.
  explicit Plugin(const PluginLocation& location);

  /// Loads a library in a helper process, and never in this one. If that ends or hangs, the error
  /// has TENON_DEVICE_LOST. The plugin can be opened once.
  Plugin(const PluginLocation& location, const IsolationOptions& isolation, const Log& log);

  /// Null unless it is in a helper process.
  const IsolatedPlugin* isolated() const { return isolated_.get(); }

  const std::string& name() const { return name_; }
  const tenon_plugin& table() const { return table_; }
  std::span<const tenon_option> options() const { return {table_.options, table_.option_count}; }

  /// At least one; otherwise it throws the plugin's reason.
  std::vector<Device> devices(const Log& log) const;

 private:
  std::shared_ptr<void> library_;
  std::shared_ptr<const IsolatedPlugin> isolated_;
  std::string name_;
  tenon_plugin table_{};
};

/// "cpu", "gpu" or "npu".
std::string_view class_name(uint32_t device_class);

}  // namespace tenon::core

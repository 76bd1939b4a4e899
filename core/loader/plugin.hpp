#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/plugin.h>

#include "loader/log.hpp"

namespace tenon::core {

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
};

/// A loaded plugin whose table has been checked. Copies keep its library loaded.
class Plugin {
 public:
  /// Throws, with the cause, for anything that is not a plugin of this ABI.
  explicit Plugin(const PluginLocation& location);

  const std::string& name() const { return name_; }
  const tenon_plugin& table() const { return table_; }
  std::span<const tenon_option> options() const { return {table_.options, table_.option_count}; }

  /// At least one; otherwise it throws the plugin's reason.
  std::vector<Device> devices(const Log& log) const;

 private:
  std::shared_ptr<void> library_;
  std::string name_;
  tenon_plugin table_{};
};

/// "cpu", "gpu" or "npu".
std::string_view class_name(uint32_t device_class);

}  // namespace tenon::core

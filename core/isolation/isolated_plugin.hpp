#pragma once

#include <memory>
#include <string>
#include <vector>

#include <tenon/plugin.h>

#include "isolation/isolation_options.hpp"
#include "loader/plugin.hpp"

namespace tenon::core {

class Helper;
struct BackendConfig;

/// A plugin that is loaded in a helper process of its own, where it can be opened once. If that
/// process ends or hangs, calls fail with TENON_DEVICE_LOST.
class IsolatedPlugin {
 public:
  IsolatedPlugin(const PluginLocation& location, const IsolationOptions& options, const Log& log);
  ~IsolatedPlugin();

  /// Stands in for the plugin's table, but has no list_devices, open or supports, for which there
  /// are the functions here and ask_isolated. Nor has it buffers: they stay in the helper.
  const tenon_plugin& table() const { return table_; }

  int process_id() const;

  std::vector<Device> devices() const;

  /// The result is for the calls of `table`, and must be closed before this object is destroyed.
  tenon_backend* open(const Device& device, const BackendConfig& config) const;

 private:
  const char* keep(std::string text);

  std::unique_ptr<Helper> helper_;
  uint32_t abilities_ = 0;
  tenon_plugin table_;
  std::vector<tenon_option> options_;
  std::vector<std::unique_ptr<const std::string>> texts_;  ///< What the last two point to.
};

}  // namespace tenon::core

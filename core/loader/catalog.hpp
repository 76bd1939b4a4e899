#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loader/plugin.hpp"

namespace tenon::core {

/// The plugins that can be had, found without opening any. Of two with one name, the first counts.
class Catalog {
 public:
  /// Takes `offered`, then looks in `folders`, in TENON_PLUGIN_PATH and beside libtenon.
  Catalog(std::vector<PluginLocation> offered, std::vector<std::string> folders);

  const std::vector<PluginLocation>& plugins() const { return plugins_; }
  const std::vector<std::string>& folders() const { return folders_; }

  /// Loads one to look at it: in a helper process if `isolation` says so and it has a library.
  Plugin inspect(const PluginLocation& location, IsolationOptions isolation, const Log& log) const;

  /// Throws if there is none, saying what there is and where it looked.
  const PluginLocation& find(std::string_view name) const;

 private:
  void scan(const std::string& folder);

  std::vector<PluginLocation> plugins_;
  std::vector<std::string> folders_;
};

/// NAME for a path that ends in libtenon_NAME.so, and otherwise empty.
std::string plugin_name_of(const std::string& path);

}  // namespace tenon::core

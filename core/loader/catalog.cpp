#include "loader/catalog.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include <tenon/sdk/operators.hpp>

#include "graph/errors.hpp"
#include "isolation/helper_process.hpp"
#include "loader/library.hpp"

namespace tenon::core {

namespace fs = std::filesystem;

std::string plugin_name_of(const std::string& path) {
  constexpr std::string_view kPrefix = "libtenon_";
  const std::string stem = fs::path(path).stem().string();
  return path.ends_with(".so") && stem.starts_with(kPrefix) ? stem.substr(kPrefix.size()) : "";
}

Catalog::Catalog(std::vector<PluginLocation> offered, std::vector<std::string> folders)
    : plugins_(std::move(offered)), folders_(std::move(folders)) {
  const char* variable = std::getenv("TENON_PLUGIN_PATH");
  for (std::string_view list = variable != nullptr ? variable : ""; !list.empty();) {
    // To a shell an empty entry means the working directory, which is never searched.
    if (const std::string_view folder = take_until(list, ':'); !folder.empty()) {
      folders_.emplace_back(folder);
    }
  }
  if (const std::string own = own_folder(); !own.empty()) {
    folders_.push_back(own + "/tenon");
  }
  for (const std::string& folder : folders_) {
    scan(folder);
  }
}

void Catalog::scan(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(fs::absolute(folder, error), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    paths.push_back(entry->path().string());
  }
  std::ranges::sort(paths);
  for (std::string& path : paths) {
    std::string name = plugin_name_of(path);
    if (!name.empty() && std::ranges::count(plugins_, name, &PluginLocation::name) == 0) {
      plugins_.push_back({std::move(name), std::move(path), nullptr});
    }
  }
}

Plugin Catalog::inspect(const PluginLocation& location, IsolationOptions isolation,
                        const Log& log) const {
  if (!isolation.is_enabled || location.entry != nullptr) {
    return Plugin(location);
  }
  isolation.helper = find_helper(isolation.helper, folders_);
  return {location, isolation, log};
}

const PluginLocation& Catalog::find(std::string_view name) const {
  const auto found = std::ranges::find(plugins_, name, &PluginLocation::name);
  if (found == plugins_.end()) {
    const std::string others = join(plugins_, ", ", [](const auto& plugin) { return plugin.name; });
    throw invalid("there is no plugin \"{}\": libtenon_{}.so is not in {} (found: {})", name, name,
                  join(folders_, ", "), others.empty() ? "none" : others);
  }
  return *found;
}

}  // namespace tenon::core

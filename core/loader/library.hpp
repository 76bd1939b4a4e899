#pragma once

#include <memory>
#include <string>

#include <tenon/plugin.h>

namespace tenon::core {

struct Library {
  std::shared_ptr<void> handle;  ///< Keeps it loaded.
  tenon_plugin_entry_function entry;
};

/// Loads a path, or a bare name from the system's library folders, resolving all symbols at once.
Library load_library(const std::string& path);

/// The folder of the file that holds this code.
std::string own_folder();

}  // namespace tenon::core

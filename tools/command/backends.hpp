// The library's options for a placement, and trying plugins where they can do no harm.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <tenon/tenon.hpp>

#include "tools/command/json.hpp"
#include "tools/command/settings.hpp"

namespace tenon::tools {

/// Keys and values for tenon_options_set.
using OptionValues = std::vector<std::pair<std::string, std::string>>;

OptionValues option_values(const Placement& placement);
uint32_t log_level(int verbosity);
Options library_options(const OptionValues& values, int verbosity);
Options library_options(const Placement& placement, int verbosity);

/// The report of tenon_list_plugins with no plugin opened.
Json find_plugins(const Options& options);

/// Opens one of those plugins in a child process, and returns its full entry, with `crashed` added.
/// Call it before any model is loaded.
Json probe_plugin(const Options& options, const Json& found, double timeout_s);

/// Fails if a plugin that the placement may open in this process would crash or hang it while
/// loading; `auto` alone leaves such a plugin out with a warning. Returns the values to load models
/// with. Call it before any model is loaded.
OptionValues check_plugins_load(const Placement& placement, double timeout_s);

}  // namespace tenon::tools

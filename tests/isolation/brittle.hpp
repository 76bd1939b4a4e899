// A plugin with every optional call but `submit`, which misbehaves as $BRITTLE_FAULT says:
// "FAULT CALL", or "FAULT CALL N" for the N-th such call and those after it.
#pragma once

#include <string_view>

#include <tenon/plugin.h>

namespace brittle {

/// A name that ends in _cpu makes it a CPU plugin, and any other a GPU's.
tenon_plugin make_table(const char* name);

/// Misbehaves if this is the chosen call. Returns the fault, for those that the caller must commit,
/// or else nothing. `host` may be null.
std::string_view enter(std::string_view call, const tenon_host* host = nullptr);

}  // namespace brittle

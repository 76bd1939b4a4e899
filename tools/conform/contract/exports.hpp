#pragma once

#include <string>
#include <vector>

namespace tenon::conform::contract {

/// The symbols that a loadable ELF library defines for others, but for the linker's own. Empty if
/// it has been stripped of its section headers.
std::vector<std::string> exported_symbols(const std::string& path);

}  // namespace tenon::conform::contract

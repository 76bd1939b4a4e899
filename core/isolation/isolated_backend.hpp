// The ABI's calls on a backend that is open in a helper. Its objects are stand-ins, which hold what
// the app must know without asking: where operands go, and what a program's steps are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <tenon/plugin.h>

#include "loader/backend.hpp"

namespace tenon::core {

class Helper;

/// A run keeps `threads` busy in the helper, which shares `cores` with the app.
tenon_backend* make_isolated_backend(Helper& helper, bool has_buffers, uint32_t threads,
                                     uint32_t cores);

/// Fills in the calls that take such a backend or its objects, and of the optional ones those that
/// `abilities` names. Their hosts must be those of a HostCall.
void add_isolated_calls(tenon_plugin& table, uint32_t abilities);

/// `supports` for many nodes, for which the graph is sent once.
tenon_status ask_isolated(const tenon_host* host, tenon_backend* backend, const tenon_graph& graph,
                          std::span<const uint32_t> nodes, std::vector<Answer>& answers);

}  // namespace tenon::core

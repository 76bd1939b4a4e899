// A plugin that has `reference` compute each node, and has the one fault that its file is named
// for.
#pragma once

#include <cstdint>

#include <tenon/plugin.h>
#include <tenon/sdk/program.hpp>

namespace tenon::faulty {

enum class Fault : uint8_t {
#define FAULT(constant, name) constant,
#include "faults.def"
#undef FAULT
};

bool has(Fault fault);

/// An open backend of the reference plugin.
struct Inner {
  const tenon_plugin* table;
  tenon_backend* backend;
};

/// Whether the plugin's fault shows at this node, if it is one that shows at a node.
bool is_victim(const sdk::Node& node);

/// One step for each node.
sdk::Program compile_nodes(const tenon_host* host, Inner inner, const tenon_graph& graph);

}  // namespace tenon::faulty

#pragma once

#include "tools/helper/hosted_plugin.hpp"
#include "tools/helper/lane.hpp"

namespace tenon::helper {

/// Passes the requests that come through a lane to the plugin, until the process ends.
[[noreturn]] void serve(Lane& lane, HostedPlugin& hosted);

}  // namespace tenon::helper

#pragma once

#include "driver.hpp"

namespace tenon::npu {

/// Each plugin defines this, and the shared code defines tenon_plugin_entry from it.
const Vendor& vendor();

}  // namespace tenon::npu

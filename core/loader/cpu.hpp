#pragma once

#include <tenon/plugin.h>

namespace tenon::core {

/// This machine's processor: features from CPUID with XGETBV or from HWCAP, and its caches.
const tenon_cpu& this_cpu();

}  // namespace tenon::core

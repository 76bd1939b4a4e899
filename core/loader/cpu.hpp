#pragma once

#include <cstdint>
#include <span>

#include <tenon/plugin.h>

namespace tenon::core {

/// This machine's processor: features from CPUID with XGETBV or from HWCAP, and whatever the C
/// library knows of its caches.
const tenon_cpu& this_cpu();

/// The same with the caches of certain cores, where those are not 0.
tenon_cpu this_cpu_with(std::span<const uint64_t, 3> cache_bytes);

}  // namespace tenon::core

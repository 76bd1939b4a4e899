#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::core {

/// XXH3, for an x86-64 CPU with TENON_CPU_AVX2.
uint64_t hash_with_avx2(const void* data, size_t bytes, uint64_t seed);

}  // namespace tenon::core

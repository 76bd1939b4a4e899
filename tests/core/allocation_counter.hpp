#pragma once

#include <cstdint>

namespace tenon::core::test {

/// How often any thread of any library has asked the C library or the kernel for memory.
uint64_t allocation_count();

}  // namespace tenon::core::test

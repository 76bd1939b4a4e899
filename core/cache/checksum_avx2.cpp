// Compiled for AVX2, which hashes at nearly twice the speed. It must use no inline function that
// another file has too, or the linker might hand this copy to code for the baseline.
#include "cache/checksum_avx2.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon::core {

uint64_t hash_with_avx2(const void* data, size_t bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(data, bytes, seed);
}

}  // namespace tenon::core

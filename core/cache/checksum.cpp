#include "cache/checksum.hpp"

#include <atomic>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cache/checksum_avx2.hpp"
#include "loader/cpu.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {
namespace {

constexpr size_t kPieceBytes = size_t{64} << 10;

uint64_t hash(std::string_view piece, uint64_t seed) {
#ifdef __x86_64__
  if ((this_cpu().features & TENON_CPU_AVX2) != 0) {
    return hash_with_avx2(piece.data(), piece.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(piece.data(), piece.size(), seed);
}

struct Summation {
  std::string_view bytes;
  std::atomic<uint64_t> sum{0};
};

void add_piece(void* context, size_t index, uint32_t /*worker*/) {
  auto& summation = *static_cast<Summation*>(context);
  summation.sum += hash(summation.bytes.substr(index * kPieceBytes, kPieceBytes), index);
}

}  // namespace

uint64_t checksum(std::string_view bytes, ThreadTeam* team) {
  Summation summation{bytes};
  const size_t pieces = (bytes.size() + kPieceBytes - 1) / kPieceBytes;
  if (team != nullptr && pieces > 1) {
    team->parallel_for(pieces, add_piece, &summation);
  } else {
    for (size_t index = 0; index < pieces; ++index) {
      add_piece(&summation, index, 0);
    }
  }
  return summation.sum;
}

}  // namespace tenon::core

#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::core {

class ThreadTeam;

/// The wrapping sum of the XXH3 hashes of each 64 KiB, seeded with the piece's number, so that a
/// team can share the work. Files hold it, so it never changes.
uint64_t checksum(std::string_view bytes, ThreadTeam* team = nullptr);

}  // namespace tenon::core

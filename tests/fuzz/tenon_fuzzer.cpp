// Anyone can forge a checksum, so the header's are made to fit. docs/formats.md has the layout.
#include <algorithm>
#include <array>
#include <cstring>

#include "cache/checksum.hpp"
#include "memory/buffer.hpp"
#include "tests/fuzz/exercise.hpp"

namespace {

using tenon::core::checksum;

struct Header {
  std::array<char, 16> signature_and_format;
  std::array<uint64_t, 4> part_bytes;
  uint64_t graph_checksum;
  uint64_t index_checksum;
  uint64_t own_checksum;
};

void seal(std::string& file) {
  Header header{};
  std::memcpy(&header, file.data(), sizeof header);
  std::array<std::string_view, 4> parts;
  size_t end = sizeof header;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t start = std::min(tenon::core::round_up(end, 64), file.size());
    parts[i] = std::string_view(file).substr(start, header.part_bytes[i]);
    end = start + parts[i].size();
  }
  header.graph_checksum = checksum(parts[0]);
  header.index_checksum = checksum(parts[2]);
  header.own_checksum =
      checksum({reinterpret_cast<const char*>(&header), offsetof(Header, own_checksum)});
  std::memcpy(file.data(), &header, sizeof header);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file(tenon::fuzz::text_of(data, size));
  if (size >= sizeof(Header)) {
    seal(file);
  }
  tenon::fuzz::exercise(file);
  return 0;
}

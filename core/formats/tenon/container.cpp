#include "formats/tenon/container.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "cache/checksum.hpp"
#include "formats/staged_file.hpp"
#include "memory/buffer.hpp"

namespace tenon::core::saved {
namespace {

constexpr size_t kAlignment = 64;
constexpr std::string_view kSignature = "\x89TENON\r\n";

/// The signature and the version keep their places in every version.
struct Header {
  std::array<char, 8> signature;
  uint64_t version;
  std::array<uint64_t, 4> part_bytes;  ///< In the order of Parts.
  uint64_t model_checksum;
  uint64_t index_checksum;
  uint64_t own_checksum;  ///< Of all before it.

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(Header)}; }
  uint64_t sum() const { return checksum(bytes().substr(0, offsetof(Header, own_checksum))); }
};

static_assert(sizeof(Header) == 72 && std::endian::native == std::endian::little);
static_assert(kAlignment % TENON_ALIGNMENT == 0);

Error truncated(size_t bytes) {
  return invalid("it is truncated after {} bytes; copy or compile it again", bytes);
}

Header read_header(std::string_view file) {
  Header header{};
  if (file.size() < sizeof(header)) {
    throw truncated(file.size());
  }
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version > kFormatVersion) {
    throw unsupported(
        "it has format {}, but this release reads up to format {}; update Tenon, or compile the "
        "original model again",
        header.version, kFormatVersion);
  }
  if (header.sum() != header.own_checksum) {
    throw damaged("its header does not match its checksum");
  }
  return header;
}

}  // namespace

uint64_t Region::add(std::string_view piece) {
  const uint64_t offset = round_up(bytes_, kAlignment);
  pieces_.push_back(piece);
  bytes_ = offset + piece.size();
  return offset;
}

uint64_t write_container(const std::string& path, std::string_view model, const Region& weights,
                         std::string_view index, const Region& cache) {
  Header header{.version = kFormatVersion,
                .part_bytes = {model.size(), weights.bytes(), index.size(), cache.bytes()},
                .model_checksum = checksum(model),
                .index_checksum = checksum(index)};
  kSignature.copy(header.signature.data(), header.signature.size());
  header.own_checksum = header.sum();

  StagedFile file(path);
  uint64_t written = 0;
  const auto write_part = [&](const std::vector<std::string_view>& pieces) {
    for (const std::string_view piece : pieces.empty() ? std::vector{std::string_view()} : pieces) {
      const uint64_t start = round_up(written, kAlignment);
      file.write(std::string(start - written, '\0'));
      file.write(piece);
      written = start + piece.size();
    }
  };
  write_part({header.bytes()});
  write_part({model});
  write_part(weights.pieces());
  write_part({index});
  write_part(cache.pieces());
  file.commit();
  return written;
}

bool has_signature(std::string_view file) {
  return !file.empty() && kSignature.starts_with(file.substr(0, kSignature.size()));
}

Parts split_container(std::string_view file) {
  const Header header = read_header(file);
  std::array<std::string_view, 4> parts;
  uint64_t end = sizeof(header);
  for (size_t i = 0; i < parts.size(); ++i) {
    const uint64_t start = round_up(end, kAlignment);
    const std::optional<std::string_view> part = piece_of(file, start, header.part_bytes[i]);
    if (!part) {
      throw truncated(file.size());
    }
    parts[i] = *part;
    end = start + part->size();
  }
  const auto [model, weights, index, cache] = parts;
  if (checksum(model) != header.model_checksum) {
    throw damaged("its graph does not match its checksum");
  }
  const bool has_index = checksum(index) == header.index_checksum;
  return {model, weights, has_index ? std::optional(index) : std::nullopt, cache};
}

std::optional<std::string_view> piece_of(std::string_view part, uint64_t offset, uint64_t bytes) {
  if (offset % kAlignment != 0 || offset > part.size() || bytes > part.size() - offset) {
    return std::nullopt;
  }
  return part.substr(offset, bytes);
}

}  // namespace tenon::core::saved

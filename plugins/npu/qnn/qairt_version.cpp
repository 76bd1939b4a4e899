#include "qairt_version.hpp"

#include <algorithm>
#include <fstream>
#include <string_view>

#include <tenon/sdk/error.hpp>

namespace tenon::npu::qnn {
namespace {

constexpr size_t kLongestId = 64;
constexpr size_t kPieceBytes = 1 << 18;

/// Four numbers after the "v", the last of which is a date and time and may have a suffix.
bool is_build_id(std::string_view text) {
  const size_t last_dot = text.rfind('.');
  return text.find_first_not_of("0123456789._", 1) == std::string_view::npos &&
         std::ranges::count(text, '.') == 3 && text.size() - last_dot > 6;
}

}  // namespace

std::string read_qairt_version(const std::string& library) {
  std::ifstream file(library, std::ios::binary);
  // Pieces overlap, so that each id lies whole in one of them.
  std::string piece(kPieceBytes + kLongestId, '\0');
  for (std::streamoff offset = 0; file.seekg(offset); offset += kPieceBytes) {
    file.read(piece.data(), static_cast<std::streamsize>(piece.size()));
    const std::string_view text(piece.data(), static_cast<size_t>(file.gcount()));
    for (size_t at = text.find('v'); at != std::string_view::npos; at = text.find('v', at + 1)) {
      if (at == 0 || text[at - 1] != '\0') {
        continue;
      }
      const std::string_view rest = text.substr(at, kLongestId);
      const size_t end = rest.find('\0');
      if (end != std::string_view::npos && is_build_id(rest.substr(0, end))) {
        return std::string(rest.substr(0, end));
      }
    }
  }
  throw Error(TENON_UNSUPPORTED, "its DDK is damaged or unknown: " + library +
                                     " states no version; run `scripts/install-ddk qnn`");
}

}  // namespace tenon::npu::qnn

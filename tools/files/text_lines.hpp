#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::tools {

struct TextLines {
  std::vector<std::string> lines;  ///< In UTF-8 and trimmed, blank ones included.
  bool encoding_is_guessed = false;
};

/// Takes UTF-8, UTF-16 or UTF-32 with any line ends, and other bytes for Windows-1252. Nothing if
/// the content is not text.
std::optional<TextLines> decode_lines(std::string_view content);

}  // namespace tenon::tools

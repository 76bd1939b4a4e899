// Decodes text without iconv, which Android has only from API level 28, and without Windows-1252.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::tools {

enum class Encoding : uint8_t { Utf8, Utf16Le, Utf16Be, Utf32Le, Utf32Be, Windows1252 };

/// Nothing if the bytes are not valid in that encoding.
std::optional<std::string> to_utf8(std::string_view bytes, Encoding encoding);

}  // namespace tenon::tools

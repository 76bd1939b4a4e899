#include "tools/files/text_lines.hpp"

#include <algorithm>
#include <array>

#include "tools/files/text_encoding.hpp"

namespace tenon::tools {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// The Unicode encoding that a byte order mark shows, or else the place of a line end's zero byte.
Encoding unicode_encoding(std::string_view content) {
  if (content.starts_with("\xff\xfe\0\0"sv)) {
    return Encoding::Utf32Le;
  }
  if (content.starts_with("\0\0\xfe\xff"sv)) {
    return Encoding::Utf32Be;
  }
  if (content.starts_with("\xff\xfe")) {
    return Encoding::Utf16Le;
  }
  if (content.starts_with("\xfe\xff")) {
    return Encoding::Utf16Be;
  }
  for (size_t i = 0; i < content.size(); i += 2) {
    if (content.substr(i, 2) == "\n\0"sv) {
      return Encoding::Utf16Le;
    }
    if (content.substr(i, 2) == "\0\n"sv) {
      return Encoding::Utf16Be;
    }
  }
  return Encoding::Utf8;
}

std::string_view trimmed(std::string_view line) {
  // Joined files carry marks inside, and DOS editors end a file with Ctrl-Z.
  constexpr std::array kPadding{" "sv, "\t"sv, "\xc2\xa0"sv, kByteOrderMark, "\x1a"sv};
  for (size_t before = 0; before != line.size();) {
    before = line.size();
    for (const std::string_view padding : kPadding) {
      line.remove_prefix(line.starts_with(padding) ? padding.size() : 0);
      line.remove_suffix(line.ends_with(padding) ? padding.size() : 0);
    }
  }
  return line;
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(trimmed(text.substr(0, end)));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with('\r') ? 1 : 0);
    text.remove_prefix(text.starts_with('\n') ? 1 : 0);
  }
  return lines;
}

}  // namespace

std::optional<TextLines> decode_lines(std::string_view content) {
  const Encoding encoding = unicode_encoding(content);
  std::optional<std::string> text = to_utf8(content, encoding);
  const bool is_guessed = !text && encoding == Encoding::Utf8;
  if (is_guessed) {
    text = to_utf8(content, Encoding::Windows1252);
  }
  if (!text || text->find('\0') != std::string::npos) {
    return std::nullopt;
  }
  return TextLines{split_lines(*text), is_guessed};
}

}  // namespace tenon::tools

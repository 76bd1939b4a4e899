#include "tools/files/labels.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "tools/failure.hpp"
#include "tools/files/file_content.hpp"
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

Labels parse_labels(const std::string& content) {
  refuse_mistaken_content(content);
  const Encoding encoding = unicode_encoding(content);
  Labels labels;
  std::optional<std::string> text = to_utf8(content, encoding);
  if (!text && encoding == Encoding::Utf8) {
    text = to_utf8(content, Encoding::Windows1252);
    labels.encoding_is_guessed = true;
  }
  if (!text || text->find('\0') != std::string::npos) {
    fail("it is not text in UTF-8 or UTF-16; save it as UTF-8, with one class's name a line");
  }
  labels.lines = split_lines(*text);

  const std::string_view first = labels.lines.front();
  if (first == "[" || first == "{" || first.starts_with("[\"") || first.starts_with("{\"") ||
      first.starts_with("{0:")) {
    fail("it is JSON or a Python literal; give plain text, with one class's name a line");
  }
  return labels;
}

}  // namespace

size_t Labels::count() const {
  return lines.size() - static_cast<size_t>(std::ranges::count(lines, ""));
}

std::optional<std::vector<std::string>> Labels::for_classes(size_t classes) const {
  std::vector<std::string> names = lines;
  if (count() == classes) {
    std::erase(names, "");
  }
  while (!names.empty() && names.back().empty()) {
    names.pop_back();
  }
  return names.size() == classes ? std::optional(names) : std::nullopt;
}

Labels read_labels(const std::string& path) {
  try {
    return parse_labels(read_file(path));
  } catch (const std::runtime_error& error) {
    fail("cannot read labels from \"{}\": {}", path, error.what());
  }
}

}  // namespace tenon::tools

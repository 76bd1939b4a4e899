#include "tools/files/labels.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "tools/failure.hpp"
#include "tools/files/file_content.hpp"
#include "tools/files/text_lines.hpp"

namespace tenon::tools {
namespace {

Labels parse_labels(const std::string& content) {
  refuse_mistaken_content(content);
  std::optional<TextLines> text = decode_lines(content);
  if (!text) {
    fail("it is not text in UTF-8 or UTF-16; save it as UTF-8, with one class's name a line");
  }
  Labels labels{std::move(text->lines), text->encoding_is_guessed};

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

#include "sources.hpp"

#include <algorithm>
#include <vector>

#include <tenon/sdk/error.hpp>

namespace tenon::opencl {
namespace {

void append(std::string_view name, std::vector<std::string_view>& seen, std::string& result) {
  if (std::ranges::count(seen, name) != 0) {
    return;
  }
  seen.push_back(name);
  const auto file = std::ranges::find(source_files(), name, &SourceFile::name);
  if (file == source_files().end()) {
    throw Error(TENON_FAILED, "there is no kernel source " + std::string(name));
  }
  constexpr std::string_view kInclude = "#include \"";
  std::string_view text = file->text;
  for (size_t line = 1; !text.empty(); ++line) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(content.size() + 1, text.size()));
    // So that the driver's messages name the right place.
    const auto mark = [&](size_t number) {
      result += "#line " + std::to_string(number) + " \"" + std::string(name) + "\"\n";
    };
    if (line == 1) {
      mark(line);
    }
    if (content.starts_with(kInclude)) {
      append(content.substr(kInclude.size(), content.rfind('"') - kInclude.size()), seen, result);
      mark(line + 1);
    } else {
      result.append(content).push_back('\n');
    }
  }
}

}  // namespace

std::string expand_source(std::string_view name) {
  std::vector<std::string_view> seen;
  std::string result;
  append(name, seen, result);
  return result;
}

}  // namespace tenon::opencl

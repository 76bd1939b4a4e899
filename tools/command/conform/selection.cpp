#include "tools/command/conform/selection.hpp"

#include <algorithm>

#include <fnmatch.h>

#include "tools/command/console.hpp"
#include "tools/failure.hpp"
#include "tools/files/file_content.hpp"
#include "tools/files/text_lines.hpp"

namespace tenon::tools {
namespace {

using conform::Entry;

/// A `*` also spans slashes, and a pattern covers all that lies below it, as a folder does.
bool matches(const std::string& glob, const std::string& name) {
  const std::string below = glob + (glob.ends_with('/') ? "*" : "/*");
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0 ||
         fnmatch(below.c_str(), name.c_str(), 0) == 0;
}

bool matches_any(const std::string& glob, const std::vector<Entry>& entries) {
  return std::ranges::any_of(entries,
                             [&](const Entry& entry) { return matches(glob, entry.name); });
}

std::vector<std::string> read_lines(const std::string& path) {
  try {
    const std::string content = read_file(path);
    if (!content.empty()) {
      refuse_mistaken_content(content);
    }
    std::optional<TextLines> text = decode_lines(content);
    if (!text) {
      fail("it is not text; give a case's name or a glob on each line");
    }
    return std::move(text->lines);
  } catch (const std::runtime_error& error) {
    fail("cannot read the expected failures from \"{}\": {}", path, error.what());
  }
}

}  // namespace

std::vector<Entry> select_cases(const ConformSettings& settings) {
  std::vector<Entry> entries = conform::catalogue();
  for (const std::string& glob : settings.filters) {
    if (!matches_any(glob, entries)) {
      fail(
          "--filter \"{}\" matches no case. Names are like results/Conv/float32/17, so try "
          "'*/Conv/*'; `tenon conform --list` shows them all",
          glob);
    }
  }
  size_t position = 0;
  std::vector<Entry> selected;
  for (Entry& entry : entries) {
    const auto is_match = [&](const std::string& glob) { return matches(glob, entry.name); };
    if ((entry.is_quick || !settings.is_quick) &&
        (settings.filters.empty() || std::ranges::any_of(settings.filters, is_match)) &&
        position++ % settings.shards == settings.shard - 1) {
      selected.push_back(std::move(entry));
    }
  }
  return selected;
}

ExpectedFailures::ExpectedFailures(const std::optional<std::string>& path) {
  if (!path) {
    return;
  }
  const std::vector<Entry> entries = conform::catalogue();
  size_t number = 0;
  for (std::string glob : read_lines(*path)) {
    ++number;
    glob.erase(std::min(glob.find('#'), glob.size()));
    glob.erase(glob.find_last_not_of(" \t") + 1);
    if (glob.empty()) {
      continue;
    }
    if (!matches_any(glob, entries)) {
      print_warning(fmt::format(
          "line {} of \"{}\", \"{}\", matches no case; give one name or glob a line, and begin a "
          "comment with #",
          number, *path, glob));
    }
    globs_.push_back(std::move(glob));
  }
}

size_t ExpectedFailures::pattern_for(const std::string& name) const {
  const auto found =
      std::ranges::find_if(globs_, [&](const std::string& glob) { return matches(glob, name); });
  return found == globs_.end() ? 0 : static_cast<size_t>(found - globs_.begin()) + 1;
}

}  // namespace tenon::tools

// Which cases run, and which of them may fail.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/command/settings.hpp"
#include "tools/conform/catalogue.hpp"

namespace tenon::tools {

/// Fails if a filter matches no case at all. A shard may be empty.
std::vector<conform::Entry> select_cases(const ConformSettings& settings);

class ExpectedFailures {
 public:
  /// Warns of each line that matches no case of the catalogue.
  explicit ExpectedFailures(const std::optional<std::string>& path);

  /// Which of the file's patterns is the first to match, counting from 1; or 0.
  size_t pattern_for(const std::string& name) const;

 private:
  std::vector<std::string> globs_;
};

}  // namespace tenon::tools

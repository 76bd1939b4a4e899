#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace tenon::tools {

/// A file of class names, one a line.
struct Labels {
  std::vector<std::string> lines;  ///< In UTF-8 and trimmed, blank ones included.
  bool encoding_is_guessed = false;

  /// The number of lines that are not blank.
  size_t count() const;

  /// One name for each of `classes`, if the file has that many. Blank lines count as nameless
  /// classes only where the file would otherwise be short.
  std::optional<std::vector<std::string>> for_classes(size_t classes) const;
};

/// Reads UTF-8, UTF-16 or UTF-32 with any line ends. Other bytes are taken for Windows-1252.
Labels read_labels(const std::string& path);

}  // namespace tenon::tools
